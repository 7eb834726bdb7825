"""When an earlier response may be reused (RFC 9111), and how to ask whether it still holds (RFC 9110)."""

from kage_py.records import Headers, Response
from kage_py.records.http import moment

_REUSABLE = (200, 203, 204, 301, 308, 404, 410)
_HEURISTIC_SHARE = 0.1  # of the time since the last change
# Any other request header came from a script: a credential, a condition, a range or a demand for a fresh response.
_ORDINARY = {"accept", "accept-language", "cookie", "origin", "priority", "referer", "user-agent"}
_ORDINARY |= {"upgrade-insecure-requests"}
# Servers often vary by these without saying so.
_ALWAYS_VARIES = ("accept", "origin")

_YEAR_2001 = 978_307_200  # reproducible builds give every version of a file one early date
_ABOUT_THE_BODY = ("content-length", "content-encoding", "content-type", "transfer-encoding", "content-range")


# Reuse without asking.


def is_ordinary(request: Headers) -> bool:
    """Whether the request has only the headers that a browser adds by itself."""
    return all(name.lower() in _ORDINARY or name.lower().startswith("sec-") for name, _ in request)


def variant(request: Headers, response: Headers) -> tuple[str, ...]:
    """Two requests may share the response only if this is the same for both."""
    is_private = "private" in _list_header(response, "cache-control")  # then it may depend on a visit's cookies
    return tuple(
        request.get(name) for name in (*_ALWAYS_VARIES, *_list_header(response, "vary"), *["cookie"] * is_private)
    )


def seconds_fresh(status: int, headers: Headers, now: float) -> float:
    """How much longer an answer that arrives `now` stays fresh; zero or less if it is not to be reused."""
    control = {
        name: value.strip('"') for name, _, value in (e.partition("=") for e in _list_header(headers, "cache-control"))
    }
    forbidden = control.keys() & {"no-store", "no-cache"} or "no-cache" in _list_header(headers, "pragma")
    if status not in _REUSABLE or forbidden or "*" in _list_header(headers, "vary"):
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


def _list_header(headers: Headers, name: str) -> list[str]:
    return [each.strip().lower() for value in headers.all(name) for each in value.split(",")]


def _number(text: str) -> float:
    return float(text) if text.isdecimal() else 0


# Conditional requests.


def can_revalidate(sent: Headers, response: Response) -> bool:
    return response.status == 200 and bool(condition(response.headers)) and _is_plain(sent)


def condition(response: Headers) -> Headers:
    """The header that asks whether this response still holds. Empty if the answer could not be trusted."""
    tag, modified = response.get("etag"), response.get("last-modified")
    if not (tag or modified):
        return Headers()
    varies = ",".join(response.all("vary")).lower()
    if "no-store" in ",".join(response.all("cache-control")).lower() or "*" in varies or "cookie" in varies:
        return Headers()
    # A file that changes again within the same second keeps its date, and nginx makes its tag from that date.
    second = int(moment(modified))
    is_dated = _YEAR_2001 < second < moment(response.get("date"))
    if tag and (is_dated or not modified or not tag.removeprefix("W/").startswith(f'"{second:x}-')):
        return Headers([("If-None-Match", tag)])
    return Headers([("If-Modified-Since", modified)] if is_dated else [])


def asks_the_same(earlier: Headers, now: Headers, response: Headers) -> bool:
    """Whether two requests would get the same variant. Servers often vary by agent and language without saying so."""
    names = ("user-agent", "accept-language")
    return (
        _is_plain(now)
        and variant(_with_common_accept(earlier, response), response)
        == variant(_with_common_accept(now, response), response)
        and all(earlier.get(name) == now.get(name) for name in names)
    )


def _is_plain(sent: Headers) -> bool:
    return is_ordinary(sent.without("cache-control", "pragma"))


def _with_common_accept(request: Headers, response: Headers) -> Headers:
    """The request without the picture formats that only some clients accept, unless the server chose one."""
    unused = {"image/jxl", "image/apng"} - {response.mime}
    return request.plus([("Accept", ",".join(each for each in request.get("accept").split(",") if each not in unused))])


def confirmed(earlier: Headers, unchanged: Headers) -> Headers | None:
    """The earlier headers as a 304 updates them. None if the 304 names another version, as after a rollback."""
    name = "etag" if earlier.get("etag") and unchanged.get("etag") else "last-modified"
    if unchanged.get(name) and _version(unchanged.get(name)) != _version(earlier.get(name)):
        return None
    return earlier.without("age").plus(unchanged.without(*_ABOUT_THE_BODY))


def _version(validator: str) -> str:
    """Without the marks that servers add to an ETag when they compress, since a 304 has no body to compress."""
    return validator.removeprefix("W/").replace("-gzip", "")
