"""Reads a login that a browser saved: a Netscape cookie file, or Playwright's storage state."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from kage_py.options.values import text_file

_COOKIE_LINE = re.compile(
    r"(#HttpOnly_)?(\S+)\s+(true|false)\s+(/[^\t]*?)\s+(true|false)"
    r"[\t ]+(?:(-?\d+(?:\.\d*)?)[\t ]+)?([^\t]*[^\t ](?= *\t)|[^\t ]+(?![^\t ]))[\t ]*([^\t]*)",
    re.IGNORECASE,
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
    """Browser extensions export a bare list of cookies, in nearly the same words."""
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
