"""Documents and pictures that a page links to on another host, which already serves some of its assets."""

import re
from dataclasses import replace

from kage_py import mimes, urls
from kage_py.download.filter import RequestFilter
from kage_py.options import Options
from kage_py.policy.scope import Scope
from kage_py.reasons import Cause
from kage_py.records import AssetRef, Role
from kage_py.records.visit import Capture, Extracted, ParsedPage

_WANTED_TYPE = re.compile(
    r"image/|text/csv|application/(pdf|epub|msword|rtf|vnd\.(ms-excel|ms-powerpoint|openxmlformats|oasis))"
)
_SHOWN = (Role.IMAGE, Role.STYLE, Role.FONT, Role.MEDIA)


class LinkedFiles:
    """They become assets of the page, so they come and go with it, and a failure there is not the site's."""

    def __init__(self, scope: Scope, filter: RequestFilter, options: Options) -> None:
        self._scope = scope
        self._filter = filter
        self._follows_nofollow = options.follow_nofollow
        self._is_left_to_frontier = bool(options.external_depth or options.mirror_links)

    def adopt(self, capture: Capture) -> Capture:
        if self._is_left_to_frontier or capture.is_file:
            return capture
        main, *assets = map(self._adopt, capture.parts)
        return replace(capture, main=main, assets=tuple(assets))

    def _adopt(self, document: Extracted) -> Extracted:
        parsed = document.parsed
        is_ours = parsed.links and urls.is_web(parsed.referrer) and self._scope.is_first_party(parsed.referrer)
        if not is_ours or not (files := self._files(parsed)):
            return document
        links = {key: url for key, url in parsed.links.items() if key not in files}
        needs = {url: AssetRef(url, url, Role.LINK, parsed.referrer) for url in files.values()}
        return replace(document, parsed=replace(parsed, links=links, needs=needs | parsed.needs))

    def _files(self, parsed: ParsedPage) -> dict[str, str]:
        shown = [each for each in parsed.needs.values() if each.role in _SHOWN and urls.is_web(each.url)]
        if not (hosts := {urls.host(each.url) for each in shown if not self._scope.has_host(each.url)}):
            return {}
        # Picture services take the size in the query, and often have no extension.
        pictures = {each.url.partition("?")[0] for each in shown if each.role is Role.IMAGE}
        return {
            key: url
            for key, url in parsed.links.items()
            if urls.host(url) in hosts
            and (url.partition("?")[0] in pictures or _WANTED_TYPE.match(mimes.type_of(mimes.url_name(url).suffix)))
            and self._is_only_out_of_scope(key, parsed)
        }

    def _is_only_out_of_scope(self, key: str, parsed: ParsedPage) -> bool:
        if key in parsed.actions or (key in parsed.nofollow and not self._follows_nofollow) or urls.route(key):
            return False
        objection = self._filter.objection(key)
        return objection is not None and objection.cause is Cause.OUT_OF_SCOPE
