"""Who we are to the site. No message and no repr here shows a value."""

import os
import re
from base64 import b64encode
from dataclasses import dataclass, field

from kage_py.errors import UsageError
from kage_py.options.declare import option
from kage_py.options.sessions import SavedSession, cookie_file, storage_file

_OURS_TO_SET = ("content-length", "transfer-encoding", "connection", "upgrade", "proxy-authorization")
_NO_LOGIN = re.compile(
    r"accept(-\w+)?|user-agent|referer|origin|host|from|dnt|cache-control|pragma|sec-.*|content-type"
    r"|x-requested-with|x-forwarded-(proto|host)"
)


@dataclass(frozen=True)
class Password:
    user: str = field(repr=False)
    password: str = field(repr=False)

    @property
    def basic(self) -> str:
        return b64encode(f"{self.user}:{self.password}".encode(errors="surrogateescape")).decode()


@dataclass(frozen=True)
class Header:
    name: str
    value: str = field(repr=False)

    @property
    def may_be_login(self) -> bool:
        """Any header may be, unless it is one that browsers send to everyone."""
        return not _NO_LOGIN.fullmatch(self.name.lower())


def _joined(value: object) -> str:
    """A pair from Python reads as its two halves around a colon."""
    return ":".join(map(str, value)) if isinstance(value, tuple | list) else str(value)


def _password(value: object) -> Password:
    if isinstance(value, Password):
        return value
    user, colon, password = _joined(value).rstrip("\r\n").partition(":")
    if not colon or re.search(r"[\0-\x1f]", user + password):
        raise ValueError("give USER:PASSWORD on one line")
    return Password(user, password)


def _header(value: object) -> Header:
    if isinstance(value, Header):
        return value
    if not (match := re.fullmatch(r"([\w!#$%&'*+.^`|~-]+) *: *([^\0-\x1f]+)", _joined(value).strip(), re.ASCII)):
        raise ValueError("give 'NAME: VALUE' on one line, in quotes")
    if match[1].lower() in _OURS_TO_SET:
        raise ValueError(f"{match[1]} belongs to the connection, and cannot be set")
    return Header(match[1], match[2])


def _headers(text: str) -> tuple[Header, ...]:
    return tuple(_header(line) for line in text.splitlines() if line.strip())


@dataclass(frozen=True)
class LoginOptions:
    cookies: SavedSession | None = option(
        "Log in with the cookies in this Netscape cookies.txt.", None, cookie_file, "FILE"
    )
    storage_state: SavedSession | None = option(
        "Log in with this file from `kage login` or Playwright.", None, storage_file, "FILE"
    )
    auth: Password | None = option(
        "Log in with Basic authentication. Or set KAGE_AUTH.", None, _password, "USER:PASSWORD"
    )
    header: tuple[Header, ...] = option(
        "Send this header to the site's own hosts. Or set KAGE_HEADER.", (), _header, "'NAME: VALUE'"
    )
    keep_secrets: bool = option(
        "Leave secrets in the text and files that show them, in place of REDACTED.", shapes_crawl=True
    )

    @property
    def has_login(self) -> bool:
        return bool(self.cookies or self.storage_state or self.auth or any(each.may_be_login for each in self.header))

    def __post_init__(self) -> None:
        for name, variable, parse in (("auth", "KAGE_AUTH", _password), ("header", "KAGE_HEADER", _headers)):
            if not getattr(self, name) and (text := os.environ.get(variable)):
                try:
                    object.__setattr__(self, name, parse(text))
                except ValueError as error:
                    raise UsageError(f"{variable}: {error}") from None
