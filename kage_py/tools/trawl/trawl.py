"""One trawl: survey the page, then download what the limits allow."""

import asyncio
import shutil
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import ExitStack, asynccontextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from kage_py.concurrency import in_parallel
from kage_py.crawl.context import CrawlContext, temporary_context
from kage_py.download.downloader import UNLIMITED, fetch_file, is_gzip_name
from kage_py.errors import Failed, Skipped, StoreError, TooLarge, UrlError, UsageError
from kage_py.net.client import Download
from kage_py.quantities import count, format_size
from kage_py.redaction.finder import codec_of
from kage_py.redaction.redactor import REPLACED, OwnHosts, Publisher
from kage_py.tools.trawl.orders import MB, Haul, Link, Orders
from kage_py.tools.trawl.probe import ProbedLink, admit, shows_page
from kage_py.tools.trawl.survey import Survey
from kage_py.tools.trawl.target import Target


@asynccontextmanager
async def _surveying(url: str, orders: Orders) -> AsyncIterator[tuple[CrawlContext, Survey]]:
    if not isinstance(url, str):
        raise UsageError("give one URL, as a string")
    try:
        async with temporary_context([url], orders.options) as site:
            yield site, Survey(site, orders)
    except OSError as error:
        raise StoreError(f"cannot write {error.filename or orders.target}: {error.strerror or error}") from error


async def list_links(url: str, orders: Orders) -> list[Link]:
    async with _surveying(url, orders) as (_, survey):
        return await survey.links()


async def list_files(url: str, orders: Orders) -> list[Link]:
    async with _surveying(url, orders) as (_, survey):
        return [survey.shown(each.link) for each in await survey.files()]


async def run_trawl(url: str, orders: Orders, say: Callable[[str], None]) -> Haul:
    if orders.target.exists() and not orders.target.is_dir():
        raise UsageError(f"--target: {orders.target} is not a folder")
    async with _surveying(url, orders) as (site, survey):
        found, files = await survey.files(), []
        if orders.mb_per_file_limit == 0:
            publisher = Publisher(OwnHosts.of(site.seeds), site.fetcher.is_logged_in, survey.redactor)
            for each in found:
                size = "?" if each.size is None else format_size(each.size)
                say(f"{size:>8}  {publisher.link(each.anchor.url, site.seeds[0])}")
            say(f"Found {count(len(found), 'file')}")
        else:
            files = await _Downloads(site, survey, orders, say).run(found)
            say(f"{len(files):,} of {count(len(found), 'file')} in {orders.target}")
        links = tuple(survey.shown(each.link) for each in found)
        return Haul(links, tuple(files), tuple(survey.warnings), tuple(survey.failures))


class _Held(NamedTuple):
    """A member's text file waits for the others, since a later one may name a token that it shows."""

    file: Path
    finding: ProbedLink
    reserved: str


class _Downloads:
    def __init__(self, site: CrawlContext, survey: Survey, orders: Orders, say: Callable[[str], None]) -> None:
        self._site = site
        self._survey = survey
        self._note = survey.note
        self._partials = ExitStack()
        self._orders = orders
        self._say = say
        self._target = Target(orders.target.absolute())
        self._limit = round(orders.mb_per_file_limit * MB) if orders.mb_per_file_limit else UNLIMITED
        self._room = UNLIMITED if orders.no_of_files_limit is None else orders.no_of_files_limit

    async def run(self, found: list[ProbedLink]) -> list[Path]:
        # Names are given out in the order of the page, so that they do not depend on which download ends first.
        waiting = iter([(each, self._target.reserve(self._survey.hide(each.name))) for each in found])
        if found and self._room:
            self._orders.target.mkdir(parents=True, exist_ok=True)
        taken: list[Path | _Held | None] = []
        with self._partials:
            while batch := await in_parallel(self._take, self._while_room(waiting), self._orders.processes):
                taken += batch  # one that was left out has made room for another
            files = [await self._release(each) if isinstance(each, _Held) else each for each in taken if each]
        for each, _ in waiting:
            self._note(each.anchor, Skipped("over --no-of-files-limit"))
        return files

    def _while_room(self, waiting: Iterator[tuple[ProbedLink, str]]) -> Iterator[tuple[ProbedLink, str]]:
        while self._room and (job := next(waiting, None)):
            self._room -= 1
            yield job

    async def _take(self, job: tuple[ProbedLink, str]) -> Path | _Held | None:
        try:
            return await self._download(*job)
        except UrlError as error:
            self._note(job[0].anchor, error)
            self._room += 1
            return None

    async def _download(self, finding: ProbedLink, reserved: str) -> Path | _Held:
        if (finding.size or 0) > self._limit:
            raise TooLarge("too large", f"{format_size(finding.size or 0)}, over {format_size(self._limit)}")
        with ExitStack() as stack:
            file = stack.enter_context(self._target.partial())
            if finding.anchor.body:
                shutil.copyfile(finding.anchor.body.path, file)
            else:
                await self._fetch(finding, file)
            if not self._site.fetcher.is_logged_in or not codec_of(file):
                return await self._keep(file, finding, reserved)
            await self._site.secrets.learn_from(file)
            self._partials.push(stack.pop_all())
            return _Held(file, finding, reserved)

    async def _release(self, held: _Held) -> Path:
        hidden = await asyncio.to_thread(self._survey.redactor.hide_file, held.file)
        if hidden is not None:
            held.file.write_bytes(hidden)
        return await self._keep(*held, remark="" if hidden is None else f": {REPLACED}")

    async def _keep(self, file: Path, finding: ProbedLink, reserved: str, remark: str = "") -> Path:
        name = self._survey.hide(finding.name)
        if self._survey.hide(reserved) != reserved:  # its token has come up since
            reserved = self._target.reserve(name)
        path, is_new = await self._target.keep(file, name, reserved)
        size = format_size(path.stat().st_size)
        self._say(f"{'Saved' if is_new else 'Already there:'} {path.name} ({size}){remark}")
        return path

    async def _fetch(self, finding: ProbedLink, file: Path) -> None:
        anchor = finding.anchor
        # From the link again: where it redirected to may have been signed for a HEAD, or for a moment.
        request = Download(anchor.url, headers=anchor.headers, decode=not is_gzip_name(finding.name), file=file)
        url, answer = await fetch_file(self._site.fetcher, request, self._limit, partial(admit, self._site))
        with answer.body:
            if shows_page(self._site, url, answer) and answer.headers.get("content-type") != finding.type:
                raise Failed("answers with a web page")
