"""What is known of the commonest applications. Each has a file in applications/, with these keys:

- `name`, and `says`: a pattern for the page's generator tag, or for `body#` and the id of its body.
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


@dataclass(frozen=True)
class Profile:
    name: str
    says: re.Pattern[str]
    views: re.Pattern[str]
    ignored: frozenset[str]
    index_link: str
    index_pages: tuple[str, ...]

    @property
    def reason(self) -> Reason:
        return Reason(f"no content, by the {self.name} profile", Cause.PROFILE)

    def is_view(self, key: str) -> bool:
        return bool(self.views.search(unquote(key.removeprefix(urls.origin(key)))))

    def index(self, links: Iterable[str]) -> list[str]:
        """The URLs that list all content, if one of these links shows where the application is."""
        if not self.index_pages:
            return []
        found = next(filter(None, (re.match(self.index_link, link) for link in links)), None)
        return [found.expand(page) for page in self.index_pages] if found else []


def _profile(data: dict[str, Any]) -> Profile:
    index = data.get("index", {})
    return Profile(
        data["name"],
        re.compile(data["says"]),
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
