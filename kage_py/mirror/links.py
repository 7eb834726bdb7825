"""Where everything else is, as seen from one file of the mirror."""

from functools import lru_cache
from urllib.parse import quote, urlsplit

from kage_py import urls
from kage_py.mirror.generated import EXTERNAL_PAGE, error_key
from kage_py.mirror.names import relative_url
from kage_py.options.layout import LayoutOptions
from kage_py.records import Resource, State
from kage_py.rewrite.text import outline
from kage_py.store.store import Store


class LinkResolver:
    """Looks files up in the plan, and remembers the answers that most pages share."""

    def __init__(self, store: Store, traits: frozenset[str]) -> None:
        self._store = store
        self.traits = traits
        self.publisher = store.state.publisher
        self.page = lru_cache(maxsize=16384)(self._page)
        self.asset = lru_cache(maxsize=4096)(self._asset)
        self.is_broken = store.resources.is_missing
        self._has_origin = lru_cache(maxsize=4096)(store.files.has_origin)
        self._names = lru_cache(maxsize=64)(self._read_names)

    def _page(self, url: str) -> tuple[str, str] | None:
        """The file for a link, and the anchor in it that the way there named."""
        if urls.is_web(url) and not self._has_origin(urls.origin(url)):
            return None  # spares each outside link four queries
        key, anchor = self._store.resources.follow(urls.crawl_key(url))
        if file := self._store.files.file(False, key):
            return file, anchor
        if file := self._kept_file(key):
            return file, anchor
        page, name = urls.split_heading(key) or ("", "")
        if page and name in self._names(page) and (found := self._page(page)):
            return found[0], quote(name)
        twin = urls.index_twin(key)
        # A limit may have cut the crawl before it could learn that /a/ and /a/index.html are one page.
        if twin and self._store.frontier.is_unvisited(key) and (file := self._store.files.file(False, twin)):
            return file, anchor
        asset = self.asset(url)  # such as the full picture behind a thumbnail
        return (asset[0], "") if asset and asset[1].mime != "text/html" else None

    def _kept_file(self, key: str) -> str | None:
        """The earlier copy of a page that failed, if only the mirror has it, and so knows it without its tokens."""
        if (name := self.publisher.name(key)) == key or self._store.frontier.state(key) is not State.FAILED:
            return None
        file = self._store.files.inherited_entry(name) and self._store.files.file(False, name)
        return file if file and self.publisher.redactor.hide(file) == file else None

    def _asset(self, key: str) -> tuple[str, Resource] | None:
        resource = self._store.resources.get(key, is_asset=True)
        return (file, resource) if resource and (file := self._store.files.file(True, key)) else None

    def own_page(self, key: str) -> str | None:
        return self._store.files.file(True, key)

    def _read_names(self, key: str) -> frozenset[str]:
        page = self._store.resources.get(self._store.resources.follow(key)[0], is_asset=False)
        return outline(page.body.read().decode(errors="replace")).names if page else frozenset()


class RelativeLinks:
    def __init__(self, atlas: LinkResolver, file: str, key: str, layout: LayoutOptions) -> None:
        self._key = key
        self._origin = urls.origin(key)
        self._layout = layout
        self.traits = atlas.traits
        self._atlas = atlas
        self._folder = file.rpartition("/")[0]

    def public(self, url: str) -> str:
        return self._atlas.publisher.link(url, self._key)

    def link(self, url: str, written: str) -> str | None:
        if self._layout.links != "relative":
            return self._to_live(url, written)
        found = self._atlas.page(url if urls.route(url) else urls.without_fragment(url))
        if not found:
            return self._to_notice(url)
        anchor = found[1] or urls.anchor(url)
        query = urlsplit(self.public(url)).query if self._layout.link_queries and "?" in url else ""
        return relative_url(self._folder, found[0]) + (query and f"?{query}") + (f"#{anchor}" if anchor else "")

    def _to_live(self, url: str, written: str) -> str | None:
        """None stands for the whole URL."""
        if self._layout.links == "original" and "@" not in written and urls.is_web(url):
            return self.public(written.strip())
        if self._layout.links == "rooted" and urls.origin(url) == self._origin:
            path = self.public(url).removeprefix(self._origin)
            return None if path.startswith("//") else path
        return None

    def _to_notice(self, url: str) -> str | None:
        layout = self._layout
        if layout.error_pages and (file := self._atlas.own_page(error_key(urls.crawl_key(url)))):
            return relative_url(self._folder, file)
        if layout.replace_external and urls.is_web(url) and self._atlas.own_page(f"support:{EXTERNAL_PAGE}"):
            return f"{relative_url(self._folder, EXTERNAL_PAGE)}?link={quote(self.public(url), safe=':/')}"
        return None

    def is_broken(self, key: str) -> bool:
        return self._atlas.is_broken(key)

    def asset(self, key: str) -> tuple[str, Resource] | None:
        found = self._atlas.asset(key)
        return (relative_url(self._folder, found[0]), found[1]) if found else None
