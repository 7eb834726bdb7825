"""What is known of the commonest applications. Each has a file in applications/, with these keys:

- `name`, and `says`: a pattern for the page's generator tag, or for `body#` and the id of its body.
- `own`: a pattern for the addresses that are the application's anywhere on its host.
- `scripts`: those with a common name, which are the application's only in the folder of its page.
- `views`: patterns for the decoded path and query of links that are no content.
- `ignored`: parameters that change nothing.
- `index`: `pages` that list all content, made from the groups of the first link that matches `link`.
"""

import re
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any
from urllib.parse import unquote

from kage_py import urls
from kage_py.reasons import Cause, Reason

_SCRIPT = re.compile(r"\.(?:php\d?|aspx?|jsp|cgi|cfm|pl)(?=/|$)")


@dataclass(frozen=True)
class Profile:
    name: str
    says: re.Pattern[str]
    own: re.Pattern[str]
    scripts: tuple[str, ...]
    views: re.Pattern[str]
    ignored: frozenset[str]
    index_link: str
    index_pages: tuple[str, ...]

    @property
    def reason(self) -> Reason:
        return Reason(f"no content, by the {self.name} profile", Cause.PROFILE)

    def covers(self, link: str, page: str) -> bool:
        """Whether a link on one of the application's pages stays in it. Its host may have other applications."""
        if urls.host(link) != urls.host(page):
            return False
        path, page_path = (_local(each.partition("?")[0]) for each in (link, page))
        if path == page_path or self.own.search(_local(link)):
            return True
        folder = _SCRIPT.split(page_path)[0].rpartition("/")[0] + "/"
        if not path.startswith(folder):
            return False
        rest = path.removeprefix(folder)
        return rest.startswith(self.scripts) if _SCRIPT.search(rest) else "/" not in rest.rstrip("/")

    def is_view(self, key: str) -> bool:
        return bool(self.views.search(_local(key)))

    def index(self, links: Iterable[str]) -> list[str]:
        """The URLs that list all content, if one of these links shows where the application is."""
        if not self.index_pages:
            return []
        found = next(filter(None, (re.match(self.index_link, link) for link in links)), None)
        return [found.expand(page) for page in self.index_pages] if found else []


def _local(url: str) -> str:
    return unquote(url.removeprefix(urls.origin(url)))


def _profile(data: dict[str, Any]) -> Profile:
    index = data.get("index", {})
    return Profile(
        data["name"],
        re.compile(data["says"]),
        re.compile(data["own"]),
        tuple(data.get("scripts", ())),
        re.compile("|".join(data["views"])),
        frozenset(data.get("ignored", ())),
        index.get("link", ""),
        tuple(index.get("pages", ())),
    )


@cache
def profiles() -> tuple[Profile, ...]:
    found = sorted((files(__package__) / "applications").iterdir(), key=lambda file: file.name)
    return tuple(_profile(tomllib.loads(file.read_text("utf-8"))) for file in found)


def profile_for(claims: Iterable[str]) -> Profile | None:
    """`claims` is what a page says that it is."""
    return next((each for claim in claims for each in profiles() if each.says.search(claim)), None)
