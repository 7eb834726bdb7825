"""Which page links to which URL and anchor, and what came of each. It is kept beside a crawl that is thrown away."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import unquote

from kage_py import urls
from kage_py.policy.link_status import LinkVerdict
from kage_py.reasons import Cause
from kage_py.records import Resource, Role
from kage_py.rewrite.html import Document, is_shadow_root
from kage_py.rewrite.references import UrlWalker
from kage_py.store.database import Database, Row
from kage_py.tools.check.report import Subject

_RUNS = ("", "module", "text/javascript", "application/javascript")
_IN_THE_HEAD = (
    ":is(link:is([rel~=canonical i],[rel~=alternate i],[rel~=manifest i],[rel~=preload i],[rel~=next i],[rel~=prev i]),"
    "meta:is([property='og:image'],[name='twitter:image']))"
)
SCRIPTED = ""  # no link can name it, so among the names it marks a page whose scripts were not run


@dataclass
class PageLinks:
    targets: dict[tuple[str, str], str] = field(default_factory=dict)  # by kind and crawl key, the URL to request
    anchors: set[tuple[str, str]] = field(default_factory=set)  # crawl key and fragment
    names: dict[str, bool] = field(default_factory=dict)  # and whether a browser looks there


def read_pages(pages: Iterable[tuple[Resource, Sequence[Resource]]]) -> dict[str, PageLinks]:
    """Each comes with its frames."""
    return {page.key: read_page(page, frames) for page, frames in pages}


def read_page(page: Resource, frames: Sequence[Resource]) -> PageLinks:
    links = PageLinks()
    for resource in (page, *frames):
        document = Document(resource.body.read().decode(errors="replace"), resource.base, resource.encoding)
        for url, fragment in _links(document, resource.encoding, page.key if resource is page else None):
            key = urls.crawl_key(url) if urls.is_web(url) and urls.absolute(url, url) else url
            links.targets.setdefault((Subject.LINK, key), url)
            if (name := _name(fragment)) is not None:
                links.anchors.add((key, name))
        _note_head(document, links)
        _note_scripts(document, links)
        if resource is page:
            links.names |= _names(document)
    return links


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


def _note_head(document: Document, links: PageLinks) -> None:
    """What browsers, feed readers and search engines follow, though no reader sees it."""
    for element in document.select(_IN_THE_HEAD):
        written = (element.attrs.sget("href") or element.attrs.sget("content")).strip()
        if written and (url := urls.absolute(written, document.base)) and urls.is_web(url):
            links.targets.setdefault((Subject.LINK, urls.crawl_key(url)), url)


def _note_scripts(document: Document, links: PageLinks) -> None:
    """Only a page that was not rendered still has them."""
    for script in document.select("script"):
        if script.attrs.sget("type").strip().lower() in _RUNS:
            links.names[SCRIPTED] = False
            source = script.attrs.sget("src").strip()
            if source and (url := urls.absolute(source, document.base)) and urls.is_web(url):
                links.targets[Subject.SCRIPT, urls.without_fragment(url)] = url


def _names(document: Document) -> dict[str, bool]:
    names: dict[str, bool] = {}
    for scope in document.scopes:
        is_reached = scope is document.root or not (scope.parent and is_shadow_root(scope.parent))
        for element in scope.css(":is([id],a[name])"):
            for name in filter(None, map(element.attrs.get, ("id", "name") if element.tag == "a" else ("id",))):
                names[name] = is_reached or names.get(name, False)
    return names


_SCHEMA = (
    """CREATE TEMP TABLE targets (kind TEXT, key TEXT, url TEXT, host TEXT, standing TEXT, reason TEXT, detail TEXT,
    cause INTEGER, PRIMARY KEY (kind, key)) WITHOUT ROWID""",
    "CREATE TEMP TABLE mentions (kind TEXT, key TEXT, anchor TEXT, page TEXT)",
    "CREATE TEMP TABLE places (page TEXT, name TEXT, is_reached INTEGER, PRIMARY KEY (page, name)) WITHOUT ROWID",
)


class LinkGraph:
    def __init__(self, database: Database) -> None:
        self._database = database
        for statement in _SCHEMA:
            database.run(statement)

    def add(self, page: str, targets: Mapping[tuple[str, str], str]) -> None:
        """`targets` are URLs, by kind and key."""
        self._database.run_many(
            "INSERT OR IGNORE INTO targets (kind, key, url, host) VALUES (?, ?, ?, ?)",
            ((*target, url, url.partition("//")[2].partition("/")[0]) for target, url in targets.items()),
        )
        rows = ((*target, page) for target in targets)
        self._database.run_many("INSERT INTO mentions VALUES (?, ?, '', ?)", rows)

    def add_anchors(self, page: str, anchors: Iterable[tuple[str, str]], names: Mapping[str, bool]) -> None:
        """The anchors that the page links to, and the names that it offers."""
        rows = ((*anchor, page) for anchor in anchors)
        self._database.run_many("INSERT INTO mentions VALUES ('anchor', ?, ?, ?)", rows)
        self._database.run_many("INSERT INTO places VALUES (?, ?, ?)", ((page, *name) for name in names.items()))

    def index(self) -> None:
        """Call when all pages are added. Sorting once costs a fraction of keeping the mentions in order."""
        self._database.run("CREATE INDEX mentions_target ON mentions (kind, key, anchor)")

    def set_verdict(self, kind: str, key: str, verdict: LinkVerdict) -> None:
        sql = "UPDATE targets SET standing = ?, reason = ?, detail = ?, cause = ? WHERE kind = ? AND key = ?"
        self._database.run(sql, *verdict, kind, key)

    def undecided(self) -> Iterator[Row]:
        """Kind, key and URL. The hosts take turns, so that a slow one holds up no other."""
        return self._database.rows(
            """SELECT kind, key, url FROM targets WHERE standing IS NULL
            ORDER BY row_number() OVER (PARTITION BY host ORDER BY key), host"""
        )

    def decided(self) -> Iterator[Row]:
        return self._database.rows("SELECT kind, key, standing, reason, detail, cause FROM targets")

    def anchors(self) -> Iterator[Row]:
        """Key, anchor, and how the link to that key stands."""
        return self._database.rows(
            """SELECT DISTINCT mentions.key, anchor, standing FROM mentions JOIN targets
            ON targets.kind = 'link' AND targets.key = mentions.key WHERE mentions.kind = 'anchor'"""
        )

    def place(self, page: str, name: str) -> bool | None:
        """Whether a browser finds the name; None if the page does not have it at all."""
        found = self._database.value("SELECT is_reached FROM places WHERE page = ? AND name = ?", page, name)
        return None if found is None else bool(found)

    def pages_with(self, kind: str, key: str, anchor: str = "") -> list[str]:
        sql = "SELECT DISTINCT page FROM mentions WHERE kind = ? AND key = ? AND anchor = ? AND page != ''"
        return [page for (page,) in self._database.rows(sql, kind, key, anchor)]


class CrawlQueries:
    """What `check` asks about the crawl."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def pages(self) -> Iterator[str]:
        return (key for (key,) in self._database.rows("SELECT key FROM resources WHERE is_asset = 0 AND kind = 'page'"))

    def ending(self, key: str) -> Row | None:
        return self._database.row("SELECT state, reason, cause, detail FROM frontier WHERE key = ?", key)

    def troubles(self) -> Iterator[Row]:
        """Key and referrer of each visit that went wrong, and whether it was of a seed."""
        sql = "SELECT key, referrer, seed FROM frontier WHERE state IN ('unavailable', 'failed')"
        return self._database.rows(sql)

    def partial_pages(self) -> Iterator[Row]:
        return self._database.rows("SELECT key, reason, detail FROM frontier WHERE state = 'saved' AND reason != ''")

    def sitemap_troubles(self) -> Iterator[Row]:
        return self._database.rows("SELECT url, reason, detail FROM warnings WHERE cause & ?", Cause.SITEMAP)

    def assets(self) -> Iterator[Row]:
        return self._database.rows("SELECT key, url, referrer, state, reason, cause, detail FROM wanted")

    def pages_needing(self, asset: str) -> list[str]:
        """Also through stylesheets and frames."""
        rows = self._database.rows(
            """WITH RECURSIVE owners (is_asset, key) AS (VALUES (1, ?)
                UNION SELECT needs.is_asset, owner FROM owners JOIN needs ON asset = key WHERE owners.is_asset)
            SELECT key FROM owners WHERE NOT is_asset""",
            asset,
        )
        return [key for (key,) in rows]
