"""Which failures are worth another attempt, how many, and how long after."""

from tenacity import AsyncRetrying, RetryCallState, retry_if_result, wait_random_exponential

from kage_py import reasons
from kage_py.errors import TimedOut, Transient
from kage_py.net.client import RawResponse
from kage_py.records import Request

# What a server, or a proxy before it, answers when it cannot serve. 520 to 524 are Cloudflare's.
UNAVAILABLE = (502, 503, 504, *range(520, 525))
_RETRY_STATUSES = (408, 429, 500, *UNAVAILABLE)
_PAUSES = wait_random_exponential(multiplier=0.5, min=0.2, max=8)
_THROTTLED_RETRIES = 8  # a 429 only asks us to wait, so it gets more tries than --retries

Outcome = RawResponse | Transient


def may_retry(request: Request, outcome: Outcome) -> bool:
    """A request that may not go twice is tried again only if it has had no effect."""
    if isinstance(outcome, RawResponse):
        return outcome.status in (_RETRY_STATUSES if request.is_safe else (429,))
    return outcome.reason == reasons.CANNOT_CONNECT or (request.is_safe and outcome.reason != reasons.HOST_AWAY)


def discard(outcome: Outcome) -> None:
    if isinstance(outcome, RawResponse):
        outcome.body.close()


def retry_policy(request: Request, retries: int, timeout: float, persist: bool) -> AsyncRetrying:
    """Calls a function that returns an `Outcome`, and gives the last one. Without `persist` it retries only once."""

    def give_up(state: RetryCallState) -> bool:
        outcome = _outcome(state)
        if isinstance(outcome, TimedOut) and (state.seconds_since_start or 0) >= 2 * timeout:
            return True  # timeouts are slow, so they get fewer retries
        if isinstance(outcome, RawResponse) and outcome.status == 429 and persist and retries:
            return state.attempt_number > _THROTTLED_RETRIES
        return state.attempt_number > (retries if persist else min(retries, 1))

    return AsyncRetrying(
        retry=retry_if_result(lambda outcome: may_retry(request, outcome)),
        stop=give_up,
        wait=_PAUSES,
        before_sleep=lambda state: discard(_outcome(state)),
        retry_error_callback=_outcome,
    )


def _outcome(state: RetryCallState) -> Outcome:
    assert state.outcome
    outcome: Outcome = state.outcome.result()
    return outcome
