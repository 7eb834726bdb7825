"""What a failed request proves about a link. A link is broken only if it would fail for any visitor."""

from enum import StrEnum
from typing import NamedTuple

from kage_py import reasons
from kage_py.errors import Failed, Skipped, Unavailable, UrlError
from kage_py.reasons import Cause, Reason
from kage_py.records import State

_TARGET_EXISTS = (reasons.TOO_LARGE, reasons.ENDLESS, reasons.NOT_WEB, *map(reasons.http, (204, 205)))
_BROKEN_ON_OWN_SITE = (reasons.TOO_MANY_REDIRECTS, reasons.PAGE_FOR_ASSET, *map(reasons.http, (400, 414, 500)))
_DEAD_HOST = (reasons.UNKNOWN_HOST, reasons.CANNOT_CONNECT)
_ERRORS: dict[str, type[UrlError]] = {State.SKIPPED: Skipped, State.UNAVAILABLE: Unavailable}


class LinkStatus(StrEnum):
    WORKING = "working"
    BROKEN = "broken"
    FAILED = "failed"
    UNVERIFIED = "unverified"
    SKIPPED = "skipped"


class LinkVerdict(NamedTuple):
    status: LinkStatus
    reason: str = ""
    detail: str = ""
    cause: int = Cause.OTHER


WORKS = LinkVerdict(LinkStatus.WORKING)


def error_of(state: str, reason: str, cause: int, detail: str) -> UrlError:
    """The error that a row of the frontier or of the asset queue records."""
    return _ERRORS.get(state, Failed)(Reason(reason, Cause(cause)), detail)


def judge(error: UrlError, *, is_own: bool, external: bool) -> LinkVerdict:
    """`external` says that other sites are checked. If not, an unreachable host may only mean that we are offline."""
    reason = error.reason
    is_dead = reason in _DEAD_HOST or (reason == reasons.BAD_CERTIFICATE and "expired" in error.detail)
    if reason in _TARGET_EXISTS:
        return WORKS
    if isinstance(error, Skipped):
        status = LinkStatus.SKIPPED
    elif Cause.GONE in error.cause or (reason in _BROKEN_ON_OWN_SITE if is_own else external and is_dead):
        status = LinkStatus.BROKEN
    else:
        status = LinkStatus.FAILED if is_own and isinstance(error, Failed) else LinkStatus.UNVERIFIED
    return LinkVerdict(status, reason, error.detail, error.cause)
