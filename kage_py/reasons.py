"""The reasons that decisions rest on. Whoever gives one and whoever tests for it takes it from here."""

from enum import StrEnum

from kage_py.errors import Blocked


class Action(StrEnum):
    """Why a request could change the site, and is therefore not made."""

    TOKEN = "a link with an anti-forgery token"
    METHOD = "a link that sends a form"
    CONFIRMED = "a link that asks for confirmation"
    LOGOUT = "a logout link"
    DELETE = "a delete link"
    EDIT = "an edit link"
    CREATE = "a link that creates something"
    CHANGE = "a link that changes something"
    WRITE = "a script's request to write"


def http(status: int) -> str:
    return f"HTTP {status}"


NOT_FOUND = "not found"  # on an FTP server
GONE = (http(404), http(410), NOT_FOUND)  # it reads the same in SQL
NEEDS_LOGIN = (http(401), http(403))
DENIED = (*NEEDS_LOGIN, http(407), http(451), Blocked.PREFIX)

REDIRECTED = "redirect: "  # before the rule that keeps out its target
TOO_MANY_REDIRECTS = "too many redirects"
NOT_WEB = "redirects to something other than a web address"
TOO_LARGE, ENDLESS = "too large", "endless stream"
UNKNOWN_HOST, CANNOT_CONNECT, BAD_CERTIFICATE = "unknown host", "cannot connect", "bad certificate"
PAGE_FOR_ASSET = "an HTML page in place of an asset"
MISSING_SCRIPT = "a script of the site is missing"

ALTERED = "altered: "  # before what a rule removed or changed on purpose, and the option that turns it off
SITEMAP = "sitemap: "  # before what is wrong with one
DATA_FAILED, KEPT = "its script or data failed to load", "; the earlier copy is kept"
ASKS_FOR_LOGIN, LOGIN_EXPIRED = "the site asks for a login", "the login has expired, or is not accepted"
WORSE = "worse than the earlier copy, which is kept; --prune accepts it"


def is_action(reason: str) -> bool:
    return reason.removeprefix(REDIRECTED) in list(Action)
