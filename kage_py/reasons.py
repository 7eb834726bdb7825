"""Why a URL was skipped, failed or got a warning: words for people, and a cause for the code to decide by."""

from enum import IntFlag, StrEnum
from typing import Self


class Cause(IntFlag):
    """The store keeps these numbers, so they never change."""

    OTHER = 0
    HTTP_ERROR = 1
    GONE = 2
    NEEDS_LOGIN = 4
    DENIED = 8
    BLOCKED = 16
    TOO_LARGE = 32
    WORSE = 64
    OUT_OF_SCOPE = 128  # the crawl does not go there, but nothing forbids a request
    ACTION = 256
    REDIRECTED = 512  # the rest of the cause is about the redirect's target
    SITEMAP = 1024
    ALTERED = 2048  # a rule removed or changed something on purpose
    MISSING_SCRIPT = 4096
    NOW_REDIRECTS = 8192
    SEEN = 16384  # it was visited, and left out for what it showed
    # The rules that skip a URL, each of which an option lifts.
    VIEW = 2**15
    PROFILE = 2**16
    IGNORED_PARAMETER = 2**17
    ROBOTS = 2**20
    EXCLUDED = 2**21
    FILTERED = 2**22
    META_ROBOTS = 2**24
    ONLY_PAGES = 2**25
    DELETED = 2**26
    # Warnings.
    UNMATCHED_RULE = 2**27
    MISSING_ANSWER = 2**28  # to a request that many pages may make


class Reason(str):
    """A reason that the code acts on. One that is only shown can be a plain string."""

    cause: Cause

    def __new__(cls, text: str, cause: Cause = Cause.OTHER) -> Self:
        reason = super().__new__(cls, text)
        reason.cause = cause
        return reason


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


def cause_of(reason: str) -> Cause:
    if isinstance(reason, Action):
        return Cause.ACTION
    return reason.cause if isinstance(reason, Reason) else Cause.OTHER


_BY_STATUS = {
    **dict.fromkeys((404, 410), Cause.GONE),
    **dict.fromkeys((401, 403), Cause.NEEDS_LOGIN | Cause.DENIED),
    **dict.fromkeys((407, 451), Cause.DENIED),
}


def http(status: int) -> Reason:
    cause = Cause.HTTP_ERROR if 400 <= status < 600 else Cause.OTHER
    return Reason(f"HTTP {status}", cause | _BY_STATUS.get(status, Cause.OTHER))


def blocked(how: str) -> Reason:
    return Reason(f"blocked: {how}", Cause.BLOCKED | Cause.DENIED)


def redirected(rule: str) -> Reason:
    """`rule` keeps out the target of a redirect."""
    return Reason(f"redirect: {rule}", Cause.REDIRECTED | cause_of(rule))


def filtered(rule: str) -> Reason:
    return Reason(f"filter {rule}", Cause.FILTERED)


def in_sitemap(trouble: str) -> Reason:
    return Reason(f"sitemap: {trouble}", Cause.SITEMAP | cause_of(trouble))


def altered(what: str) -> Reason:
    """`what` also names the option that turns the rule off."""
    return Reason(what, Cause.ALTERED)


NOT_FOUND = Reason("not found", Cause.GONE)  # on an FTP server
TOO_LARGE = Reason("too large", Cause.TOO_LARGE)
MISSING_SCRIPT = Reason("a script of the site is missing", Cause.MISSING_SCRIPT)
MISSING_THIRD_PARTY = Reason("saved without a script, data or frame of another site", Cause.MISSING_ANSWER)
MISSING_ANSWER = Reason("saved without an answer that it asked for", Cause.MISSING_ANSWER)
WORSE = Reason("worse than the earlier copy, which is kept; --prune accepts it", Cause.WORSE)
NOFOLLOW, META_NOFOLLOW = "rel=nofollow", "nofollow (--meta-robots)"
ENDLESS = "endless stream"
TOO_MANY_REDIRECTS = "too many redirects"
NOT_WEB = "redirects to something other than a web address"
UNKNOWN_HOST, CANNOT_CONNECT, BAD_CERTIFICATE = "unknown host", "cannot connect", "bad certificate"
HOST_AWAY = "the site went away, and did not come back in time"
PAGE_FOR_ASSET = "an HTML page in place of an asset"
NO_SCRIPT = "no script"  # but an HTML page
NO_ANSWER, BROKEN_JSON = "no answer", "broken JSON"
GRAPHQL_ERROR = "a GraphQL error"
GRAPHQL_NO_LOGIN = "a GraphQL error that asks for a login"
DATA_FAILED = "its script or data failed to load"
ASKS_FOR_LOGIN, LOGIN_EXPIRED = "the site asks for a login", "the login has expired, or is not accepted"
