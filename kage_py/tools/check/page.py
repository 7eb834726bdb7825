"""The links of one page with their anchors, and the places in it that a link can name. Runs off the event loop."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from urllib.parse import unquote

from kage_py import urls
from kage_py.records import Resource, Role
from kage_py.rewrite.html import Document, is_shadow_root
from kage_py.rewrite.references import UrlWalker
from kage_py.tools.check.results import Subject

_RUNS = ("", "module", "text/javascript", "application/javascript")
_IN_THE_HEAD = (
    ":is(link:is([rel~=canonical i],[rel~=alternate i],[rel~=manifest i],[rel~=preload i],[rel~=next i],[rel~=prev i]),"
    "meta:is([property='og:image'],[name='twitter:image']))"
)
SCRIPTED = ""  # no link can name it, so among the names it marks a page whose scripts were not run


@dataclass
class Reading:
    targets: dict[tuple[str, str], str] = field(default_factory=dict)  # by kind and crawl key, the URL to request
    anchors: set[tuple[str, str]] = field(default_factory=set)  # crawl key and fragment
    names: dict[str, bool] = field(default_factory=dict)  # and whether a browser looks there


def read_page(page: Resource, frames: Sequence[Resource]) -> Reading:
    reading = Reading()
    for resource in (page, *frames):
        document = Document(resource.body.read().decode(errors="replace"), resource.base, resource.encoding)
        for url, fragment in _links(document, resource.encoding, page.key if resource is page else None):
            key = urls.crawl_key(url) if urls.is_web(url) and urls.absolute(url, url) else url
            reading.targets.setdefault((Subject.LINK, key), url)
            if (name := _name(fragment)) is not None:
                reading.anchors.add((key, name))
        _note_head(document, reading)
        _note_scripts(document, reading)
        if resource is page:
            reading.names |= _names(document)
    return reading


def _links(document: Document, encoding: str, own_key: str | None) -> Iterator[tuple[str, str]]:
    """Each address, or what was written if that is none, with the fragment that names a place there."""
    walk = UrlWalker(document.base, lambda reference: reference.url, encoding)
    has_base = document.tree.css_first("base[href]") is not None
    for written in dict.fromkeys(each.attrs.sget("href").strip() for each in document.select(":is(a,area)[href]")):
        address, _, fragment = written.partition("#")
        if not address and not urls.route(written):
            if _name(fragment) and (target := urls.without_fragment(document.base) if has_base else own_key):
                yield target, fragment
        elif urls.route(written) and (url := walk(written, Role.LINK)) and urls.is_web(url):
            yield url, urls.anchor(url)
        elif (url := walk.link(address)) and urls.is_web(url):
            yield url, fragment
        elif not url and urls.absolute(written, document.base) is None:
            yield urls.without_credentials(written), ""


def _name(fragment: str) -> str | None:
    """None where a browser needs no element: for the top of the page, and for a text fragment."""
    name = fragment.partition(":~:")[0]
    return None if unquote(name).lower() in ("", "top") else name


def _note_head(document: Document, reading: Reading) -> None:
    """What browsers, feed readers and search engines follow, though no reader sees it."""
    for element in document.select(_IN_THE_HEAD):
        written = (element.attrs.sget("href") or element.attrs.sget("content")).strip()
        if written and (url := urls.absolute(written, document.base)) and urls.is_web(url):
            reading.targets.setdefault((Subject.LINK, urls.crawl_key(url)), url)


def _note_scripts(document: Document, reading: Reading) -> None:
    """Only a page that was not rendered still has them."""
    for script in document.select("script"):
        if script.attrs.sget("type").strip().lower() in _RUNS:
            reading.names[SCRIPTED] = False
            source = script.attrs.sget("src").strip()
            if source and (url := urls.absolute(source, document.base)) and urls.is_web(url):
                reading.targets[Subject.SCRIPT, urls.without_fragment(url)] = url


def _names(document: Document) -> dict[str, bool]:
    names: dict[str, bool] = {}
    for scope in document.scopes:
        is_reached = scope is document.root or not (scope.parent and is_shadow_root(scope.parent))
        for element in scope.css(":is([id],a[name])"):
            for name in filter(None, map(element.attrs.get, ("id", "name") if element.tag == "a" else ("id",))):
                names[name] = is_reached or names.get(name, False)
    return names
