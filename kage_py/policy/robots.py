"""robots.txt as RFC 9309 defines it, plus Crawl-delay and Sitemap."""

import re
from collections.abc import Iterable

import webencodings
from protego import Protego

from kage_py import urls

AGENT = "kage"
LONGEST_DELAY = 300.0
PARSED_BYTES = 512 * 1024
_WITH_VALUE = ("max-", "unavailable_after")  # directives; any other name before a colon is an agent
_AGENT_LINE = re.compile(r"^([ \t]*user-agent[ \t]*:[ \t]*)([A-Za-z_-]+)[^\r\n]*", re.IGNORECASE | re.MULTILINE)


class Robots:
    def __init__(self, data: bytes = b"") -> None:
        text = "\n".join(webencodings.decode(data[:PARSED_BYTES], "utf-8")[0].splitlines())
        self._rules = Protego.parse(_AGENT_LINE.sub(_exact_agent, text))

    def allows(self, url: str) -> bool:
        return self._rules.can_fetch(urls.without_fragment(url), AGENT)

    @property
    def delay(self) -> float:
        return min(self._rules.crawl_delay(AGENT) or 0.0, LONGEST_DELAY)

    @property
    def sitemaps(self) -> list[str]:
        return list(self._rules.sitemaps)


def page_directives(values: Iterable[str]) -> set[str]:
    """Which of noindex and nofollow these robots meta tags and X-Robots-Tag headers ask of us."""
    found: set[str] = set()
    for value in values:
        agent = AGENT
        for part in value.lower().split(","):
            name, colon, rest = part.partition(":")
            if colon and name.strip().startswith(_WITH_VALUE):
                continue
            if colon and re.fullmatch(r"\s*[a-z_-]+\s*", name):
                agent, part = name.strip(), rest
            if agent == AGENT:
                found.update(part.replace(";", " ").split())
    return {"noindex", "nofollow"} if "none" in found else found & {"noindex", "nofollow"}


def _exact_agent(line: re.Match[str]) -> str:
    """The RFC compares whole tokens. Protego would give us the group for "ka" and not the one for "kage/1.0"."""
    return line[1] + (AGENT if line[2].lower() == AGENT else "other")
