"""Takes secrets out of text, files and URLs, and decides what a mirror or a report may show of a link."""

import binascii
import codecs
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from hashlib import sha256
from pathlib import Path
from typing import IO

from kage_py import urls
from kage_py.credentials import is_signed_briefly, is_signing_parameter, is_withheld_parameter, may_be_token
from kage_py.reasons import altered
from kage_py.redaction.finder import SecretFinder, codec_of, encoded, levels, opened, replaced
from kage_py.redaction.tokens import forgery_tokens_in_tags, strip_tags

REDACTED = "REDACTED"
REPLACED = altered(f"a secret was replaced with {REDACTED} (--keep-secrets leaves it)")
_INLINE = re.compile(rb"(?<=;base64,)[a-zA-Z\d+/]{8,}={0,2}")
_CHUNK = 2**22
_BREAKS = (b"\n", b'","', b">", b" ", b",")  # where a long file is cut, best first

_LONG_WORD = re.compile(r"[\w-]{16,}")


@dataclass(frozen=True)
class Redactor:
    """Replaces secrets with REDACTED. It is immutable, so it can be sent to worker processes.

    A URL that holds a secret goes through the crawl masked. A file in `folder` keeps the real URL for the request.
    """

    folder: Path = Path()
    secrets: tuple[str, ...] = ()
    labelled: tuple[tuple[str, str], ...] = ()  # words that are secret only after a label, which is a pattern
    # Tokens that the site has issued to a member. The crawl keeps them, since they may tell one file from another, and
    # one page may show a token before another reveals it as one. They are hidden in whatever is written or printed.
    issued: SecretFinder = field(default_factory=SecretFinder)
    is_thorough: bool = True  # false without a login: a guest's session ids are not worth a slow search

    @cached_property
    def _finder(self) -> SecretFinder:
        return SecretFinder(self.secrets, self.labelled)

    @property
    def is_idle(self) -> bool:
        """Whether it knows no secret."""
        return not (self.secrets or self.labelled or self.issued)

    @cached_property
    def for_crawl(self) -> "Redactor":
        """A redactor that leaves the issued tokens in place."""
        return replace(self, issued=SecretFinder())

    def with_tokens_of(self, page: str) -> "Redactor":
        """A page that has a CSRF token in one place tends to repeat it in others."""
        return self.knowing(forgery_tokens_in_tags(page))

    def knowing(self, secrets: Iterable[str]) -> "Redactor":
        return replace(self, secrets=(*self.secrets, *more)) if (more := tuple(secrets)) else self

    def hidden_in(self, url: str) -> tuple[str, ...]:
        """The secrets that were masked in this URL."""
        if (real := self.unmask_url(url)) == url:
            return ()
        match = re.fullmatch("(.+?)".join(map(re.escape, urls.without_fragment(url).split(REDACTED))), real)
        return tuple(filter(may_be_token, match.groups())) if match else ()

    def hide(self, text: str) -> str:
        if self.is_idle:
            return text
        hidden = self._hide(data := encoded(text))
        return text if hidden == data else hidden.decode(errors="surrogateescape")

    def hide_file(self, source: Path | bytes) -> bytes | None:
        """The file's bytes without the secrets. None if it is not text, or has none."""
        if self.is_idle or not (codec := codec_of(source)):
            return None
        with opened(source) as file:
            # Few files hold a secret, and only those are held in memory whole.
            if all(self._hide(chunk) == chunk for chunk in _chunks(file, codec)):
                return None
            hidden = b"".join(map(self._hide, _chunks(file, codec)))
        return hidden if codec == "utf-8" else hidden.decode(errors="replace").encode(codec)

    def _hide(self, data: bytes) -> bytes:
        if not self.is_thorough:  # nearly always, the token is written plainly
            data = replaced(data, self._finder.spans([data]), REDACTED.encode())
            if not self._finder.may_be_in(data):
                return data
        data_levels = levels(data)
        spans = [span for finder in (self._finder, self.issued) for span in finder.spans(data_levels)]
        data = replaced(data, spans, REDACTED.encode())
        return _INLINE.sub(self._hide_inline, data) if b";base64," in data else data

    def _hide_inline(self, match: re.Match[bytes]) -> bytes:
        try:
            hidden = self.hide_file(binascii.a2b_base64(match[0] + b"=="))
        except binascii.Error:
            return match[0]
        return match[0] if hidden is None else binascii.b2a_base64(hidden, newline=False)

    def mask_url(self, url: str) -> str:
        """`url` without its secrets, in a form that `unmask_url` knows."""
        origin = urls.origin(url)
        if (hidden := origin + self.for_crawl.hide(url[len(origin) :])) != url:
            self.folder.mkdir(exist_ok=True)
            (path := self._mask_file(hidden)).touch()
            with path.open("r+b") as file:  # never empty, since another process may be reading it
                file.write(urls.without_fragment(url).encode(errors="replace") + b"\n")
        return hidden

    def unmask_url(self, url: str) -> str:
        """Restores only a URL that `mask_url` made, so a page cannot have a secret filled into a URL of its choice."""
        if REDACTED not in url or not (path := self._mask_file(url)).exists():
            return url
        return path.read_bytes().partition(b"\n")[0].decode() or url

    def _mask_file(self, url: str) -> Path:
        return self.folder / sha256(urls.without_fragment(url).encode(errors="replace")).hexdigest()


def _chunks(file: IO[bytes], codec: str) -> Iterator[bytes]:
    """Pieces that end where a secret is least likely to go on. UTF-16 and UTF-32 come as UTF-8."""
    file.seek(0)
    blocks: Iterable[bytes] = iter(partial(file.read, _CHUNK), b"")
    if codec != "utf-8":
        blocks = map(str.encode, codecs.iterdecode(blocks, codec, "replace"))
    rest = b""
    for block in blocks:
        if rest:
            cut = next(filter(None, (block.find(mark) + 1 for mark in _BREAKS)), len(block))
            yield rest + block[:cut]
            block = block[cut:]
        rest = block
    yield rest


def alters_text(page: bytes, hidden: bytes) -> bool:
    """Whether redaction changed the text that a reader sees, and not just tags and scripts."""
    before, after = (strip_tags(each.decode(errors="replace")).count(REDACTED) for each in (page, hidden))
    return before < after


@dataclass(frozen=True)
class OwnHosts:
    """Called with a host, says whether it is a seed's host or a subdomain of one."""

    hosts: frozenset[str]

    @classmethod
    def of(cls, addresses: Iterable[str]) -> "OwnHosts":
        return cls(frozenset(map(urls.bare_host, addresses)))

    @cached_property
    def _endings(self) -> tuple[str, ...]:
        return tuple(f".{host}" for host in self.hosts)

    def __call__(self, host: str) -> bool:
        return f".{host}".endswith(self._endings)


@dataclass(frozen=True)
class Publisher:
    """The forms of a URL that may be shown in a mirror, a report or the terminal. `is_member` means a login."""

    is_own: Callable[[str], bool]
    is_member: bool
    redactor: Redactor

    def link(self, url: str, page: str) -> str:
        """A link in `page` as the site wrote it, without parameters that are the member's or change with each visit."""
        if "=" in url:
            host = urls.host(urls.absolute(url, page) or "//") if "//" in url[:8] else None
            url = _public_link(url, not host or self.is_own(host) or page.split("/")[2:3] == [host], self.is_member)
        return self.redactor.hide(url)

    def source(self, key: str) -> str:
        """Where a saved file came from. It keeps at least what `name` keeps, so an update can match the file again."""
        if self.is_member:
            return self.name(key)
        return urls.without_parameters(key, partial(is_withheld_parameter, is_own=True, is_member=False))

    def name(self, key: str) -> str:
        """For file names and reports, which stay the same when any token changes."""
        return self.redactor.hide(urls.without_secrets(key))

    def so_far(self, key: str) -> str:
        """For a line of progress. Random-looking parts are cut short, since a later page may show them to be tokens."""
        if not self.is_member:
            return self.name(key)
        return _LONG_WORD.sub(lambda word: f"{word[0][:4]}..." if may_be_token(word[0]) else word[0], self.name(key))


@lru_cache(maxsize=1024)
def _public_link(url: str, is_own: bool, is_member: bool) -> str:
    if is_signed_briefly(url):
        url = urls.without_parameters(url, is_signing_parameter)
    return urls.without_parameters(url, partial(is_withheld_parameter, is_own=is_own, is_member=is_member))
