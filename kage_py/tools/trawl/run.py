"""One trawl: survey the page, then download what the limits allow."""

import asyncio
import filecmp
import itertools
import re
import shutil
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from kage_py.capture.redact import CrawlSecrets
from kage_py.concurrency import in_parallel
from kage_py.crawl.context import CrawlContext, temporary_context
from kage_py.download.downloader import UNLIMITED, fetch_file, is_gzip_name
from kage_py.errors import Failed, Skipped, StoreError, TooLarge, UrlError, UsageError
from kage_py.mirror.names import folded, safe_name
from kage_py.net.client import Download
from kage_py.net.fetcher import Fetcher
from kage_py.quantities import count, format_size
from kage_py.redaction.finder import codec_of
from kage_py.redaction.redactor import REPLACED, OwnHosts, Publisher, Redactor
from kage_py.tools.trawl.links import PageReader
from kage_py.tools.trawl.options import MB, Haul, Link, TrawlOptions
from kage_py.tools.trawl.survey import LinkProber, ProbedLink, Survey

_SUFFIX = re.compile(r"(?<=.)(\.tar)?\.[a-z\d]{1,10}\Z", re.IGNORECASE | re.ASCII)


class Target:
    """The folder that a trawl saves into. It may hold the user's own files, so nothing in it is ever replaced."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._given: set[str] = set()
        self._series: dict[str, Iterator[str]] = {}

    def reserve(self, name: str) -> str:
        """A safe name that no other file of this trawl has, even on a case-blind disk."""
        series = self._series.setdefault(name, _numbered(name))
        free = next(each for each in series if folded(each) not in self._given)
        self._given.add(folded(free))
        return free

    @contextmanager
    def partial(self) -> Iterator[Path]:
        """Where a file grows, out of sight. It gets its name only when it is whole."""
        path = self._folder / f".kage-{uuid4().hex}.part"
        try:
            yield path
        finally:
            path.unlink(missing_ok=True)

    async def keep(self, partial: Path, name: str, reserved: str) -> tuple[Path, bool]:
        """Where the file is, and whether it is new."""
        names = itertools.chain([reserved], map(self.reserve, itertools.repeat(name)))
        return await move_to_free_name(partial, (self._folder / each for each in names))


async def move_to_free_name(source: Path, candidates: Iterator[Path]) -> tuple[Path, bool]:
    """Move `source` to the first of the endless `candidates` that is free, and return that path and True.

    If an earlier candidate already holds the same bytes, move nothing, and return that one and False.
    """
    while True:
        path = next(candidates)
        try:
            path.touch(exist_ok=False)
            return source.replace(path), True
        except FileExistsError:
            with suppress(PermissionError):
                if path.is_file() and await asyncio.to_thread(filecmp.cmp, path, source, shallow=False):
                    return path, False


def _numbered(name: str) -> Iterator[str]:
    suffix = match[0] if (match := _SUFFIX.search(name)) else ""
    stem = re.sub("^-", "_", safe_name(name.removesuffix(suffix)))  # after `rm *`, a - would start an option
    yield stem + suffix
    yield from (f"{stem}-{number}{suffix}" for number in itertools.count(2))


@asynccontextmanager
async def _open(url: str, options: TrawlOptions) -> AsyncIterator[tuple[CrawlContext, LinkProber, Survey]]:
    if not isinstance(url, str):
        raise UsageError("give one URL, as a string")
    try:
        async with temporary_context([url], options.crawl) as context:

            def redactor() -> Redactor:
                return Redactor() if context.options.keep_secrets else context.fetcher.secrets.redactor

            await context.check_browser_options()
            seed, scope, bodies = context.seeds[0], context.scope, context.store.bodies
            reader = PageReader(seed, context.visitor().visit, scope, context.pool, bodies)
            prober = LinkProber(
                seed, context.fetcher, context.filter, context.site_files, context.unsafe_links, scope, bodies
            )
            yield context, prober, Survey(seed, reader, prober, scope, redactor, options)
    except OSError as error:
        raise StoreError(f"cannot write {error.filename or options.target}: {error.strerror or error}") from error


async def list_links(url: str, options: TrawlOptions) -> list[Link]:
    async with _open(url, options) as (_, _, survey):
        return await survey.links()


async def list_files(url: str, options: TrawlOptions) -> list[Link]:
    async with _open(url, options) as (_, _, survey):
        return [survey.shown(each.link) for each in await survey.files()]


async def run_trawl(url: str, options: TrawlOptions, say: Callable[[str], None]) -> Haul:
    if options.target.exists() and not options.target.is_dir():
        raise UsageError(f"--target: {options.target} is not a folder")
    async with _open(url, options) as (context, prober, survey):
        found, files = await survey.files(), []
        if options.mb_per_file_limit == 0:
            publisher = Publisher(OwnHosts.of(context.seeds), context.fetcher.is_logged_in, survey.redactor())
            for each in found:
                size = "?" if each.size is None else format_size(each.size)
                say(f"{size:>8}  {publisher.link(each.anchor.url, context.seeds[0])}")
            say(f"Found {count(len(found), 'file')}")
        else:
            files = await _Downloads(context.fetcher, context.secrets, prober, survey, options, say).run(found)
            say(f"{len(files):,} of {count(len(found), 'file')} in {options.target}")
        links = tuple(survey.shown(each.link) for each in found)
        return Haul(links, tuple(files), tuple(survey.warnings), tuple(survey.failures))


class _Held(NamedTuple):
    """A member's text file waits for the others, since a later one may name a token that it shows."""

    file: Path
    probed: ProbedLink
    reserved: str


class _Downloads:
    """Downloads the files of a survey into the target, within the limits on their number and size."""

    def __init__(
        self,
        fetcher: Fetcher,
        secrets: CrawlSecrets,
        prober: LinkProber,
        survey: Survey,
        options: TrawlOptions,
        say: Callable[[str], None],
    ) -> None:
        self._fetcher, self._secrets, self._prober = fetcher, secrets, prober
        self._survey = survey
        self._partials = ExitStack()
        self._options = options
        self._say = say
        self._target = Target(options.target.absolute())
        self._limit = round(options.mb_per_file_limit * MB) if options.mb_per_file_limit else UNLIMITED
        self._room = UNLIMITED if options.no_of_files_limit is None else options.no_of_files_limit

    async def run(self, found: list[ProbedLink]) -> list[Path]:
        # Names are given out in the order of the page, so that they do not depend on which download ends first.
        waiting = iter([(each, self._target.reserve(self._survey.hide(each.name))) for each in found])
        if found and self._room:
            self._options.target.mkdir(parents=True, exist_ok=True)
        taken: list[Path | _Held | None] = []
        with self._partials:
            while batch := await in_parallel(self._take, self._while_room(waiting), self._options.processes):
                taken += batch  # one that was left out has made room for another
            files = [await self._release(each) if isinstance(each, _Held) else each for each in taken if each]
        for each, _ in waiting:
            self._survey.note(each.anchor, Skipped("over --no-of-files-limit"))
        return files

    def _while_room(self, waiting: Iterator[tuple[ProbedLink, str]]) -> Iterator[tuple[ProbedLink, str]]:
        while self._room and (job := next(waiting, None)):
            self._room -= 1
            yield job

    async def _take(self, job: tuple[ProbedLink, str]) -> Path | _Held | None:
        try:
            return await self._download(*job)
        except UrlError as error:
            self._survey.note(job[0].anchor, error)
            self._room += 1
            return None

    async def _download(self, probed: ProbedLink, reserved: str) -> Path | _Held:
        if (probed.size or 0) > self._limit:
            raise TooLarge("too large", f"{format_size(probed.size or 0)}, over {format_size(self._limit)}")
        with ExitStack() as stack:
            file = stack.enter_context(self._target.partial())
            if probed.anchor.body:
                shutil.copyfile(probed.anchor.body.path, file)
            else:
                await self._fetch(probed, file)
            if not self._fetcher.is_logged_in or not codec_of(file):
                return await self._keep(file, probed, reserved)
            await self._secrets.learn_from(file)
            self._partials.push(stack.pop_all())
            return _Held(file, probed, reserved)

    async def _release(self, held: _Held) -> Path:
        hidden = await asyncio.to_thread(self._survey.redactor().hide_file, held.file)
        if hidden is not None:
            held.file.write_bytes(hidden)
        return await self._keep(*held, remark="" if hidden is None else f": {REPLACED}")

    async def _keep(self, file: Path, probed: ProbedLink, reserved: str, remark: str = "") -> Path:
        name = self._survey.hide(probed.name)
        if self._survey.hide(reserved) != reserved:  # its token has come up since
            reserved = self._target.reserve(name)
        path, is_new = await self._target.keep(file, name, reserved)
        size = format_size(path.stat().st_size)
        self._say(f"{'Saved' if is_new else 'Already there:'} {path.name} ({size}){remark}")
        return path

    async def _fetch(self, probed: ProbedLink, file: Path) -> None:
        anchor = probed.anchor
        # From the link again: where it redirected to may have been signed for a HEAD, or for a moment.
        request = Download(anchor.url, headers=anchor.headers, decode=not is_gzip_name(probed.name), file=file)
        url, response = await fetch_file(self._fetcher, request, self._limit, self._prober.admit)
        with response.body:
            if self._prober.shows_page(url, response) and response.headers.get("content-type") != probed.type:
                raise Failed("answers with a web page")
