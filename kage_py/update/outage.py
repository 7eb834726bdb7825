"""Recognises a maintenance or login page that answers, with status 200, in place of the pages of a mirror."""

import asyncio
import re
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from kage_py import urls
from kage_py.crawl.context import CrawlContext
from kage_py.crawl.visit import Visit
from kage_py.download.redirects import Alias, RedirectChain
from kage_py.errors import UrlError, isolate_errors
from kage_py.mirror.saved_pages import SavedPages
from kage_py.records import Entry, State
from kage_py.rewrite.text import outline
from kage_py.store.database import Database
from kage_py.store.store import Store

_SHARED = "SELECT prose FROM readings WHERE is_new GROUP BY prose HAVING count(*) > 1"
# Pages may always have differed by numbers alone, so each digest is compared with its own earlier value.
_NEWLY_ALIKE = """SELECT key FROM readings WHERE is_new AND {0} IN (
    SELECT now.{0} FROM readings AS now JOIN readings AS was ON was.is_new = 0 AND was.key = now.key
    WHERE now.is_new GROUP BY now.{0} HAVING 2 * count(DISTINCT was.{0}) > max(count(*), 2))"""


class TextHash(NamedTuple):
    """Digests of what a page shows."""

    exact: str
    rough: str  # without what an error page says about the request: its path, a time, an id
    prose: str  # without any number or path


_PICTURE_NAME = re.compile(r'<img\b[^<>]*?\ssrc="(?:[^"?]*/)?([^"/?]{0,200})')
_SERIAL = re.compile(r"(?=.*\d).{6}")
_NUMBER_OR_PATH = re.compile(r"[\d/]")


def read_all(pages: Sequence[tuple[str, Path]]) -> list[tuple[str, TextHash]]:
    return [(key, reading_of(key, path)) for key, path in pages]


def reading_of(key: str, path: Path) -> TextHash:
    html = path.read_bytes().decode(errors="replace")
    words, own_path = outline(html).text.split(), urlsplit(key).path
    pictures = _PICTURE_NAME.findall(html)
    steady = [word for word in words if not _SERIAL.match(word) and not unquote(word).endswith(own_path)]
    prose = [word for word in words if not _NUMBER_OR_PATH.search(word)]
    return TextHash(*(sha256(ascii((each, pictures)).encode()).hexdigest()[:16] for each in (words, steady, prose)))


def words_of(path: Path) -> set[str]:
    return set(outline(path.read_bytes().decode(errors="replace")).text.split())


class TextHashes:
    def __init__(self, database: Database) -> None:
        self._database = database
        database.run("DROP TABLE IF EXISTS temp.readings")
        database.run("CREATE TEMP TABLE readings (is_new, key, exact, rough, prose, PRIMARY KEY (is_new, key))")

    def add(self, readings: Iterable[tuple[str, TextHash]], *, is_new: bool) -> None:
        rows = ((is_new, key, *reading) for key, reading in readings)
        self._database.run_many("INSERT INTO readings VALUES (?, ?, ?, ?, ?)", rows)

    def now_alike(self) -> Iterator[str]:
        sql = f"SELECT key FROM readings WHERE is_new AND prose IN ({_SHARED}) ORDER BY prose"
        return (key for (key,) in self._database.rows(sql))

    def newly_alike(self) -> dict[str, bool]:
        """Needs the old readings of all that are `now_alike`. False for those that only `prose` shows to be alike."""
        found: dict[str, bool] = {}
        for digest in reversed(TextHash._fields):
            found |= {key: digest != "prose" for (key,) in self._database.rows(_NEWLY_ALIKE.format(digest))}
        return found


_BATCH = 32
_MOST_AT_ONCE = 64  # pages that a crawl is likely to have had under way
_MOST_DOUBTED = 3  # more pages than this that an outage spoiled would resemble each other


class OutageCheck:
    def __init__(self, site: CrawlContext, before: Store, mirror: Path) -> None:
        self._site = site
        self._store = site.store
        self.before = before
        self._new, self._old = SavedPages(site.store, mirror), SavedPages(before, mirror)
        seed = urls.crawl_key(site.seeds[0])
        self.start = site.store.updates.destination(seed)
        self.earlier_start = before.resources.follow(seed)[0]
        if not self._old.page(self.earlier_start):
            self.earlier_start = urls.without_secrets(seed)  # as a manifest has it

    async def lookalikes(self) -> dict[str, bool]:
        """Changed pages that used to differ and no longer do, each with whether even their numbers are the same."""
        readings = TextHashes(self._store.database)
        changed = ((key, self._new.page(key)) for key in self._store.resources.fresh_pages() if self._has_changed(key))
        await self._read(changed, readings, is_new=True)
        await self._read(((key, self._earlier(key)) for key in readings.now_alike()), readings, is_new=False)
        return readings.newly_alike()

    async def visit_again(self) -> None:
        """Before an update is continued: the outage that it met may be over."""
        start = [self.start] if self._dropped_links() else []
        # If it began just before the stop, its page has no lookalike yet.
        rewritten = filter(self._is_rewritten, self._store.resources.latest_pages(_MOST_AT_ONCE))
        self._store.requeue([*await self.lookalikes(), *start, *islice(rewritten, _MOST_DOUBTED)])

    def _is_rewritten(self, key: str) -> bool:
        old, new = self._earlier(key), self._new.page(key)
        if not old or not new or old == new:
            return False
        earlier = words_of(old)
        return 2 * len(earlier & words_of(new)) < len(earlier)

    def _dropped_links(self) -> list[str]:
        """The pages that the start page linked to and that the crawl has not heard of, if that is most of them."""
        is_same = self.start == self.earlier_start and not self._has_changed(self.start)
        if is_same or self._store.frontier.state(self.start) is not State.SAVED:
            return []
        links = {self.before.resources.follow(key)[0] for key in self._old.links(self.earlier_start)}
        pages = [key for key in links - {self.earlier_start} if self._old.page(key)]
        pages = [key for key in pages if not self._site.gate.objection(key)]
        dropped = sorted(key for key in pages if not self._store.frontier.state(key))
        return dropped if 2 * len(dropped) > len(pages) else []

    async def answers_everywhere(self) -> bool:
        """A stand-in links to nothing, so the crawl sees it only once. Look at a page that the start has dropped."""
        start = self._new.page(self.start)
        if not start or not (dropped := self._dropped_links()):
            return False
        key, shown = dropped[0], reading_of(self.start, start)
        earlier = [reading_of(page, was) for page in (self.earlier_start, key) if (was := self._old.page(page))]
        if any(each.rough == shown.rough for each in earlier):
            return False
        try:
            with isolate_errors():
                outcome = await Visit(RedirectChain(Entry(key, key, 1, 0), self._site), self._site).run()
        except UrlError as error:
            return isinstance(error, Alias) and urls.crawl_key(error.url) == self.start
        there = reading_of(key, outcome.contents[0].resource.body.path)
        is_new_prose = all(each.prose != shown.prose for each in earlier)
        return there.rough == shown.rough or (is_new_prose and there.prose == shown.prose)

    def _earlier(self, key: str) -> Path | None:
        return self._old.page(key) or self._old.page(urls.without_secrets(key))

    def _has_changed(self, key: str) -> bool:
        return self._earlier(key) not in (None, self._new.page(key))  # bodies are named by their content

    async def _read(self, pages: Iterable[tuple[str, Path | None]], readings: TextHashes, is_new: bool) -> None:
        pool, found = self._site.pool, ((key, path) for key, path in pages if path)
        while batches := [batch for _ in range(pool.size) if (batch := list(islice(found, _BATCH)))]:
            for read in await asyncio.gather(*(pool.run(read_all, batch) for batch in batches)):
                readings.add(read, is_new=is_new)
