"""Which of the values that pass through us are secrets."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from kage_py import urls
from kage_py.censor import Censor, is_distinctive, is_random, spellings
from kage_py.credentials import is_credential_name
from kage_py.records import Request

_ID = re.compile(rf"{urls.UUID}|(https?:|/).*", re.IGNORECASE)
_NAMES_USER = re.compile(r"(user_?name|e?mail)$", re.IGNORECASE)
_JSON_STRING = re.compile(r'"([^"\\]*)"\s*:\s*"([^"\\]+)"')
_IS = r"""(?:["']? ?[:=] ?["']?|%3[AD])"""
_MOST_LEARNED = 64  # a site may give out a new token with every page
_MOST_NAMES = 180  # as many cookies as a browser keeps for a site


class Secrets:
    def __init__(self, folder: Path) -> None:
        self._given = self.censor = Censor(folder)
        self._login_names: set[str] = set()  # of the cookies that the user gave or that came with a seed
        self._latest: dict[str, set[str]] = {}  # for each name, the spellings of the value that it has now
        self._learned: dict[str, tuple[int, set[str]]] = {}  # for each value, its number and spellings; oldest first
        self._count = 0
        self._visits: list[int] = []  # the count when each of those that are under way began

    @contextmanager
    def remembering(self) -> Iterator[None]:
        """Nothing is forgotten meanwhile, however many pages overtake this one."""
        self._visits.append(began := self._count)
        try:
            yield
        finally:
            self._visits.remove(began)

    def add(self, name: str, value: str) -> None:
        """The user gave us this. One that reads like a word is hidden only where a page says what it is."""
        if is_distinctive(value):
            self._given = replace(self._given, secrets=(*self._given.secrets, *spellings(value)))
        elif len(value) > 3 and value.lower() not in ("true", "false", "null"):
            self._label(f"(?:{re.escape(name)}|{re.escape(name.capitalize())}){_IS}", value)
        self._update()

    def add_password(self, user: str, password: str, basic: str) -> None:
        if password and not is_distinctive(password):
            self._label(f"{re.escape(user)}(?::|%3A)", password)
        self.add("password", password or user)  # an API key often goes as the user name
        self.add("Authorization", basic)

    def add_header(self, name: str, value: str) -> None:
        self.add(name, _credential(value))

    def add_stored(self, name: str, value: str, *, http_only: bool = False) -> None:
        """A cookie or an item of localStorage. Many hold a preference, an id or content, which pages rightly show."""
        if value.startswith(("{", "[")):
            for inner, text in _JSON_STRING.findall(value):
                if is_credential_name(inner) and is_random(text):
                    self.add(inner, text)
        elif _is_prose(value) or _NAMES_USER.search(name):
            return
        elif is_credential_name(name) or (is_random(value) and (http_only or not _ID.fullmatch(value))):
            self._login_names.add(name)
            self.add(name, value.strip('"'))

    def exempt(self, public: str) -> None:
        """What a seed's address says is no secret, even if a header repeats it, as with the name of a tenant."""
        self._given = replace(self._given, secrets=tuple(each for each in self._given.secrets if each not in public))
        self._update()

    def learn(self, name: str, value: str, request: Request, *, http_only: bool = False) -> None:
        """A cookie that the site set, or a header that its script sent.

        A value that may be content, such as the last item viewed, is no secret: hiding it would spoil just those pages
        that happen to come later.
        """
        value = _credential(value).strip('"')
        if _NAMES_USER.search(name) or not is_random(value) or _is_prose(value):
            return
        if value not in self._learned and value in unquote(urls.without_secrets(request.url)):
            return
        if http_only and not request.headers.get("referer"):
            self._login_names.add(name)
        if is_credential_name(name) or name in self._login_names:
            self._remember(name, value)

    def _remember(self, name: str, value: str) -> None:
        known = self._learned.pop(value, None)
        self._count += not known
        self._latest.pop(name, None)
        self._latest[name] = known[1] if known else spellings(value)
        self._learned[value] = (self._count, self._latest[name])
        if known:
            return
        if len(self._latest) > _MOST_NAMES:
            del self._latest[next(iter(self._latest))]
        stale = min(self._visits, default=self._count) - _MOST_LEARNED
        self._learned = {each: kept for each, kept in self._learned.items() if kept[0] > stale}
        self._update()

    def _label(self, label: str, word: str) -> None:
        self._given = replace(self._given, labelled=(*self._given.labelled, (label, word)))

    def _update(self) -> None:
        learned = (*self._latest.values(), *(spelled for _, spelled in self._learned.values()))
        self.censor = replace(self._given, secrets=tuple(set(self._given.secrets).union(*learned)))


def _credential(value: str) -> str:
    """Without a scheme such as Bearer."""
    return re.sub(r"^[A-Za-z-]+ (?=\S+$)", "", value)


def _is_prose(value: str) -> bool:
    """Such as the page to return to after logging in, or the name to greet."""
    return bool(re.match(r"(?i)https?(:|%3A)|(/|%2F)[a-z\d/%_.-]*$", value)) or " " in value
