"""Turns the URLs in a page into links between the files of the mirror."""

from dataclasses import dataclass, field
from functools import lru_cache
from urllib.parse import quote, urlsplit

from kage_py import urls
from kage_py.credentials import has_expiry, is_signed_briefly
from kage_py.mirror.generated import EXTERNAL_PAGE, error_key
from kage_py.mirror.names import relative_url
from kage_py.options.output import LayoutOptions
from kage_py.records import Resource, State
from kage_py.rewrite.text import outline
from kage_py.store.cache import fingerprint
from kage_py.store.files import SUPPORT_KEY
from kage_py.store.store import Store


@dataclass(frozen=True, slots=True)
class Lookups:
    """What one conversion has asked about the rest of the mirror."""

    pages: set[str] = field(default_factory=set)
    assets: set[str] = field(default_factory=set)
    generated: set[str] = field(default_factory=set)
    expiring: set[str] = field(default_factory=set)  # links that lose their signature when its end is near


class LinkResolver:
    """Finds the file for a URL in the plan. It caches, because most pages of a site share their links."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.publisher = store.state.publisher
        self.page = lru_cache(maxsize=16384)(self._page)
        self.asset = lru_cache(maxsize=4096)(self._asset)
        self.is_broken = store.resources.is_missing
        self._has_origin = lru_cache(maxsize=4096)(store.files.has_origin)
        self._anchors = lru_cache(maxsize=64)(self._read_anchors)

    def fingerprint(self, lookups: Lookups) -> str:
        """Of what they find now."""
        return fingerprint(
            [self.page(url) for url in sorted(lookups.pages)],
            [
                (found[0], identity(found[1])) if (found := self.asset(key)) else self.is_broken(key)
                for key in sorted(lookups.assets)
            ],
            [self.generated_file(key) for key in sorted(lookups.generated)],
            [is_signed_briefly(url) for url in sorted(lookups.expiring)],
        )

    def _page(self, url: str) -> tuple[str, str] | None:
        """The file for a link, and the anchor that a redirect or hash route on the way named."""
        if urls.is_web(url) and not self._has_origin(urls.origin(url)):
            return None  # saves four queries for each link to another site
        key, anchor = self._store.resources.follow(urls.crawl_key(url))
        if file := self._store.files.file(False, key):
            return file, anchor
        if file := self._kept_file(key):
            return file, anchor
        page, name = urls.split_heading(key) or ("", "")
        if page and name in self._anchors(page) and (found := self._page(page)):
            return found[0], quote(name)
        twin = urls.index_twin(key)
        # A limit may have cut the crawl before it could learn that /a/ and /a/index.html are one page.
        if twin and self._store.frontier.is_unvisited(key) and (file := self._store.files.file(False, twin)):
            return file, anchor
        asset = self.asset(url)  # such as the full picture behind a thumbnail
        return (asset[0], "") if asset and asset[1].mime != "text/html" else None

    def _kept_file(self, key: str) -> str | None:
        """The inherited copy of a page that failed. A manifest lists it under its URL without tokens."""
        if (name := self.publisher.name(key)) == key or self._store.frontier.state(key) is not State.FAILED:
            return None
        file = self._store.files.inherited_entry(name) and self._store.files.file(False, name)
        return file if file and self.publisher.redactor.hide(file) == file else None

    def _asset(self, key: str) -> tuple[str, Resource] | None:
        resource = self._store.resources.get(key, is_asset=True)
        return (file, resource) if resource and (file := self._store.files.file(True, key)) else None

    def generated_file(self, key: str) -> str | None:
        return self._store.files.file(True, key)

    def _read_anchors(self, key: str) -> frozenset[str]:
        page = self._store.resources.get(self._store.resources.follow(key)[0], is_asset=False)
        return outline(page.body.read().decode(errors="replace")).names if page else frozenset()


def identity(resource: Resource) -> tuple[str, ...]:
    """All of it that a conversion goes by."""
    return resource.kind.value, resource.key, resource.base, resource.mime, resource.encoding, resource.body.digest


class RelativeLinks:
    """The `LinkTargets` of one file: where everything else is, relative to it. Each question goes into `lookups`."""

    def __init__(
        self, resolver: LinkResolver, file: str, key: str, layout: LayoutOptions, traits: frozenset[str]
    ) -> None:
        self.lookups = Lookups()
        self._key = key
        self._origin = urls.origin(key)
        self._layout = layout
        self.traits = traits
        self._resolver = resolver
        self._is_own = resolver.publisher.is_own
        self._folder = file.rpartition("/")[0]
        self.live: set[str] = set()  # the crawl keys of the links so far that still lead to the site

    def public(self, url: str) -> str:
        if "=" in url and has_expiry(url):
            self.lookups.expiring.add(url)
        return self._resolver.publisher.link(url, self._key)

    def link(self, url: str, written: str) -> str | None:
        if self._layout.links != "relative":
            return self._to_live(url, written)
        self.lookups.pages.add(target := url if urls.route(url) else urls.without_fragment(url))
        found = self._resolver.page(target)
        if not found:
            if not (notice := self._to_notice(url)) and urls.is_web(url) and self._is_own(urls.host(url)):
                self.live.add(urls.crawl_key(url))
            return notice
        anchor = found[1] or urls.anchor(url)
        query = urlsplit(self.public(url)).query if self._layout.link_queries and "?" in url else ""
        return relative_url(self._folder, found[0]) + (query and f"?{query}") + (f"#{anchor}" if anchor else "")

    def _to_live(self, url: str, written: str) -> str | None:
        """The link that --links original or rooted asks for. None means the absolute URL."""
        if self._layout.links == "original" and "@" not in written and urls.is_web(url):
            return self.public(written.strip())
        if self._layout.links == "rooted" and urls.origin(url) == self._origin:
            path = self.public(url).removeprefix(self._origin)
            return None if path.startswith("//") else path
        return None

    def _to_notice(self, url: str) -> str | None:
        """The link to the error page or the "not copied" page, if an option asks for one."""
        layout = self._layout
        if layout.error_pages and (file := self._generated_file(error_key(urls.crawl_key(url)))):
            return relative_url(self._folder, file)
        if layout.replace_external and urls.is_web(url) and self._generated_file(SUPPORT_KEY + EXTERNAL_PAGE):
            return f"{relative_url(self._folder, EXTERNAL_PAGE)}?link={quote(self.public(url), safe=':/')}"
        return None

    def _generated_file(self, key: str) -> str | None:
        self.lookups.generated.add(key)
        return self._resolver.generated_file(key)

    def is_broken(self, key: str) -> bool:
        """Asked only about an asset that is not there."""
        return self._resolver.is_broken(key)

    def asset(self, key: str) -> tuple[str, Resource] | None:
        self.lookups.assets.add(key)
        found = self._resolver.asset(key)
        return (relative_url(self._folder, found[0]), found[1]) if found else None
