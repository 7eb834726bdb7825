"""Collects the secrets of a run: those that the user gave, and those seen in cookies and request headers."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from cachetools import FIFOCache

from kage_py import credentials, urls
from kage_py.credentials import is_credential_name, is_distinctive, may_be_token
from kage_py.records import Request
from kage_py.redaction.finder import SecretFinder
from kage_py.redaction.redactor import Redactor

_JSON_STRING = re.compile(r'"([^"\\]*)"\s*:\s*"([^"\\]+)"')
_ASSIGNMENT = r"""["']? ?[:=] ?["']?"""
_MOST_LEARNED = 64  # a site may give out a new token with every page
_MOST_NAMES = 180  # as many cookies as a browser keeps for a site


class SecretTracker:
    """`redactor` is replaced whenever a secret is added, so read it anew for each use."""

    def __init__(self, folder: Path) -> None:
        self._given = self.redactor = Redactor(folder)
        self._login_names: set[str] = set()  # of the cookies that the user gave or that came with a seed
        self._latest = FIFOCache[str, str](_MOST_NAMES)  # for each name, the value that it has now
        self._learned: dict[str, int] = {}  # for each value, `_count` when it was last seen
        self._is_public = False
        self._count = 0
        self._visits: list[int] = []  # `_count` at the start of each visit that is under way

    def begin(self, issued: SecretFinder, *, is_public: bool) -> None:
        """Start the crawl. Without a login (`is_public`), only session ids and anti-forgery tokens are learned.

        `issued` grows as the crawl goes on.
        """
        self._is_public = is_public
        self._given = replace(self._given, issued=issued, is_thorough=not is_public)
        self._update()

    @contextmanager
    def remembering(self) -> Iterator[None]:
        """Wraps a page's visit. The secrets of its time are kept until it ends, however many pages overtake it."""
        self._visits.append(began := self._count)
        try:
            yield
        finally:
            self._visits.remove(began)

    def add(self, name: str, value: str) -> None:
        """A secret that the user gave. If it reads like a word, it is hidden only where it follows its name."""
        if is_distinctive(value):
            self._given = replace(self._given, secrets=(*self._given.secrets, value))
        elif len(value) > 3 and value.lower() not in ("true", "false", "null"):
            self._label(f"(?:{re.escape(name)}|{re.escape(name.capitalize())}){_ASSIGNMENT}", value)
        self._update()

    def add_password(self, user: str, password: str, basic: str) -> None:
        if password and not is_distinctive(password):
            self._label(f"{re.escape(user)}:", password)
        self.add("password", password or user)  # an API key often goes as the user name
        self.add("Authorization", basic)

    def add_header(self, name: str, value: str) -> None:
        self.add(name, _credential(value))

    def add_stored(self, name: str, value: str, *, http_only: bool = False) -> None:
        """A cookie or an item of localStorage that the user gave. It is added only if it seems to be secret."""
        if value.startswith(("{", "[")):
            for inner, text in _JSON_STRING.findall(value):
                if is_credential_name(inner) and may_be_token(text):
                    self.add(inner, text)
        elif credentials.is_stored_secret(name, value, http_only=http_only):
            self._login_names.add(name)
            self.add(name, value.strip('"'))

    def exempt(self, public: str) -> None:
        """Forget secrets that occur in `public`, the seeds' origins. A header may repeat a tenant's name."""
        self._given = replace(self._given, secrets=tuple(each for each in self._given.secrets if each not in public))
        self._update()

    def learn(self, name: str, value: str, request: Request, *, http_only: bool = False) -> None:
        """A cookie that the site set, or a header that its script sent.

        A value that may be content, such as the last item viewed, is no secret: hiding it would spoil just those pages
        that happen to come later.
        """
        value = _credential(value).strip('"')
        if credentials.names_user(name) or not may_be_token(value):
            return
        if value not in self._learned and value in unquote(urls.without_secrets(request.url)):
            return
        if http_only and not request.headers.get("referer"):
            self._login_names.add(name)
        if name in self._login_names or (credentials.names_visit if self._is_public else is_credential_name)(name):
            self._remember(name, value)

    def _remember(self, name: str, value: str) -> None:
        known = self._learned.pop(value, None)
        self._count += not known
        self._latest[name], self._learned[value] = value, self._count
        if known:
            return
        stale = min(self._visits, default=self._count) - _MOST_LEARNED
        self._learned = {each: number for each, number in self._learned.items() if number > stale}
        self._update()

    def _label(self, label: str, word: str) -> None:
        self._given = replace(self._given, labelled=(*self._given.labelled, (label, word)))

    def _update(self) -> None:
        self.redactor = replace(
            self._given, secrets=tuple({*self._given.secrets, *self._latest.values(), *self._learned})
        )


def _credential(value: str) -> str:
    """A header's value without a scheme such as Bearer."""
    return re.sub(r"^[A-Za-z-]+ (?=\S+$)", "", value)
