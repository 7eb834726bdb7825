"""URL patterns as options take them, in which only * is special."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from urllib.parse import unquote

from kage_py import urls


class UrlPatterns:
    def __init__(self, patterns: Iterable[str]) -> None:
        self._patterns = [pattern.replace("[", "[[]").replace("?", "[?]") for pattern in patterns]

    def match(self, url: str) -> bool:
        """A pattern may give the whole URL, or leave out the scheme, or the origin."""
        if not self._patterns:
            return False
        forms = [url, url.partition("://")[2], url.removeprefix(urls.origin(url))]
        return any(fnmatchcase(each, pattern) for pattern in self._patterns for each in (*forms, *map(unquote, forms)))
