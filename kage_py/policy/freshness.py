"""When a browser's HTTP cache may reuse an answer without asking again (RFC 9111)."""

from kage_py.records import Headers
from kage_py.records.http import moment

_REUSABLE = (200, 203, 204, 301, 308, 404, 410)
_HEURISTIC_SHARE = 0.1  # of the time since the last change
# Any other header is the page's own: a credential, a condition, a range or a wish for a fresh answer.
_ORDINARY = {"accept", "accept-language", "cookie", "origin", "priority", "referer", "user-agent"}
_ORDINARY |= {"upgrade-insecure-requests"}
# Servers often answer by these and forget to say so.
_ALWAYS_VARIES = ("accept", "origin")


def is_ordinary(request: Headers) -> bool:
    return all(name.lower() in _ORDINARY or name.lower().startswith("sec-") for name, _ in request)


def variant(request: Headers, response: Headers) -> tuple[str, ...]:
    """Two requests may share the response only if this is the same for both."""
    is_private = "private" in _listed(response, "cache-control")  # and scripts give each visit cookies of its own
    return tuple(request.get(name) for name in (*_ALWAYS_VARIES, *_listed(response, "vary"), *["cookie"] * is_private))


def seconds_fresh(status: int, headers: Headers, now: float) -> float:
    """How much longer an answer that arrives `now` stays fresh; zero or less if it is not to be reused."""
    control = {
        name: value.strip('"') for name, _, value in (e.partition("=") for e in _listed(headers, "cache-control"))
    }
    forbidden = control.keys() & {"no-store", "no-cache"} or "no-cache" in _listed(headers, "pragma")
    if status not in _REUSABLE or forbidden or "*" in _listed(headers, "vary"):
        return 0
    date = moment(headers.get("date")) or now
    if "max-age" in control:
        lifetime = _number(control["max-age"])
    elif headers.all("expires"):
        lifetime = moment(headers.get("expires")) - date
    elif status in (200, 203) and "must-revalidate" not in control:
        lifetime = (date - (moment(headers.get("last-modified")) or date)) * _HEURISTIC_SHARE
    else:
        return 0
    return lifetime - max(now - date, _number(headers.get("age")))


def _listed(headers: Headers, name: str) -> list[str]:
    return [each.strip().lower() for value in headers.all(name) for each in value.split(",")]


def _number(text: str) -> float:
    return float(text) if text.isdecimal() else 0
