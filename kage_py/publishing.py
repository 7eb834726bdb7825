"""What a mirror, a report or a list of links may show of a URL."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial

from kage_py import urls
from kage_py.censor import Censor
from kage_py.credentials import is_signed_briefly, is_signing_parameter, is_withheld_parameter, may_be_token

_LONG_WORD = re.compile(r"[\w-]{16,}")


@dataclass(frozen=True)
class OwnHosts:
    """Tells the hosts of the seeds, and those below them."""

    hosts: frozenset[str]

    @classmethod
    def of(cls, addresses: Iterable[str]) -> "OwnHosts":
        return cls(frozenset(urls.host(url).removeprefix("www.") for url in addresses))

    @cached_property
    def _endings(self) -> tuple[str, ...]:
        return tuple(f".{host}" for host in self.hosts)

    def __call__(self, host: str) -> bool:
        return f".{host}".endswith(self._endings)


@dataclass(frozen=True)
class Publisher:
    is_own: Callable[[str], bool]
    is_member: bool
    censor: Censor

    def link(self, url: str, page: str) -> str:
        """A link in `page`, as the site wrote it but for what is the member's or changes with each visit."""
        if "=" in url:
            host = urls.host(urls.absolute(url, page) or "//") if "//" in url[:8] else None
            url = _link(url, not host or self.is_own(host) or page.split("/")[2:3] == [host], self.is_member)
        return self.censor.hide(url)

    def source(self, key: str) -> str:
        """Where a saved file came from. It keeps all that `name` does, which is how an update knows the file again."""
        if self.is_member:
            return self.name(key)
        return urls.without_parameters(key, partial(is_withheld_parameter, is_own=True, is_member=False))

    def name(self, key: str) -> str:
        """For file names and reports, which stay the same when any token changes."""
        return self.censor.hide(urls.without_secrets(key))

    def so_far(self, key: str) -> str:
        """For a line of progress. A later page may name any made-up part of it as a token, so those are cut short."""
        if not self.is_member:
            return self.name(key)
        return _LONG_WORD.sub(lambda word: f"{word[0][:4]}..." if may_be_token(word[0]) else word[0], self.name(key))


@lru_cache(maxsize=1024)
def _link(url: str, is_own: bool, is_member: bool) -> str:
    if is_signed_briefly(url):
        url = urls.without_parameters(url, is_signing_parameter)
    return urls.without_parameters(url, partial(is_withheld_parameter, is_own=is_own, is_member=is_member))
