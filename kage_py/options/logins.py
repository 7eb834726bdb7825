"""The ways to log in: saved cookies and storage, a password, or headers. No message or repr here shows a secret."""

import json
import os
import re
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from kage_py.errors import UsageError
from kage_py.options.declare import option, text_file

_COOKIE_LINE = re.compile(
    r"(#HttpOnly_)?(\S+)\s+(true|false)\s+(/[^\t]*?)\s+(true|false)"
    r"[\t ]+(?:(-?\d+(?:\.\d*)?)[\t ]+)?([^\t]*[^\t ](?= *\t)|[^\t ]+(?![^\t ]))[\t ]*([^\t]*)",
    re.IGNORECASE,
)
_CONNECTION_HEADERS = ("content-length", "transfer-encoding", "connection", "upgrade", "proxy-authorization")
_ORDINARY_HEADERS = re.compile(
    r"accept(-\w+)?|user-agent|referer|origin|host|from|dnt|cache-control|pragma|sec-.*|content-type"
    r"|x-requested-with|x-forwarded-(proto|host)"
)


class SavedCookie(NamedTuple):
    domain: str  # with a leading dot if it covers subdomains
    path: str
    name: str
    value: str
    expires: float  # 0 or less for a session cookie
    secure: bool
    http_only: bool
    same_site: str = ""  # in lower case, if the file says


@dataclass(frozen=True)
class SavedSession:
    cookies: tuple[SavedCookie, ...] = field(repr=False)
    local_storage: Mapping[str, Mapping[str, str]] = field(default_factory=dict, repr=False)  # by origin


def cookie_file(value: SavedSession | str | os.PathLike[str]) -> SavedSession:
    if isinstance(value, SavedSession):
        return value
    if "=" in str(value) and not os.path.lexists(value):
        raise ValueError("give the name of a file; for the cookies themselves use --header 'Cookie: NAME=VALUE'")
    if (text := text_file(value)).lstrip().startswith(("{", "[")):
        return _from_json(text, value)
    cookies = []
    for number, line in enumerate((each.strip() for each in text.split("\n")), 1):
        if line and (not line.startswith("#") or line.lower().startswith("#httponly_")):
            if not (match := _COOKIE_LINE.fullmatch(line)):
                raise ValueError(f"line {number} of {str(value)!r} does not have the seven fields of a Netscape cookie")
            cookies.append(_from_line(*match.groups("")))
    return SavedSession(tuple(cookies))


def _from_line(*fields: str) -> SavedCookie:
    http_only, domain, subdomains, path, secure, expires, name, value = fields
    domain = "." * (subdomains.lower() == "true") + re.sub(r":\d+$", "", domain.lower().lstrip("."))
    return SavedCookie(domain, path, name, value, float(expires or 0), secure.lower() == "true", bool(http_only))


def storage_file(value: SavedSession | str | os.PathLike[str]) -> SavedSession:
    if isinstance(value, SavedSession):
        return value
    if not isinstance(value, str | os.PathLike) or str(value).lstrip().startswith("{"):
        raise ValueError("give the name of a file, not its content")
    return _from_json(text_file(value), value)


def _from_json(text: str, file: object) -> SavedSession:
    """Playwright's storage state, or the bare list of cookies that browser extensions export."""
    try:
        state = json.loads(text)
        state = {"cookies": state} if isinstance(state, list) else state
        if state.keys() & {"cookies", "origins"}:
            return SavedSession(tuple(map(_from_object, state.get("cookies", ()))), _local_storage(state))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        pass
    raise ValueError(f"{str(file)!r} is not a storage state as `kage login` and Playwright write it")


def _from_object(cookie: dict[str, Any]) -> SavedCookie:
    if re.search(r"[\0\r\n]", cookie["name"] + cookie["value"]):
        raise ValueError
    expires = float(cookie.get("expires") or cookie.get("expirationDate") or 0)
    flags = bool(cookie.get("secure")), bool(cookie.get("httpOnly")), str(cookie.get("sameSite") or "").lower()
    return SavedCookie(
        cookie["domain"].lower(), cookie.get("path", "/"), cookie["name"], cookie["value"], expires, *flags
    )


def _local_storage(state: dict[str, Any]) -> dict[str, dict[str, str]]:
    return {
        each["origin"].lower().rstrip("/"): {item["name"]: str(item["value"]) for item in each.get("localStorage", ())}
        for each in state.get("origins", ())
    }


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
        """Any header may carry a login, unless it is one that browsers send to every site."""
        return not _ORDINARY_HEADERS.fullmatch(self.name.lower())


def _joined(value: object) -> str:
    """Python callers may give a pair, such as ("user", "password"), in place of "user:password"."""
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
    if match[1].lower() in _CONNECTION_HEADERS:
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
