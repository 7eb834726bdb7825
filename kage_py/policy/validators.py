"""When a server's word that nothing has changed can be believed, and how to ask for it (RFC 9110, section 13)."""

from kage_py.policy.freshness import is_ordinary, variant
from kage_py.records import Headers, Response
from kage_py.records.http import moment

_YEAR_2001 = 978_307_200  # reproducible builds give every version of a file one early date
_ABOUT_THE_BODY = ("content-length", "content-encoding", "content-type", "transfer-encoding", "content-range")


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


def can_revalidate(sent: Headers, response: Response) -> bool:
    return response.status == 200 and bool(condition(response.headers)) and _is_plain(sent)


def _is_plain(sent: Headers) -> bool:
    return is_ordinary(sent.without("cache-control", "pragma"))


def asks_the_same(earlier: Headers, now: Headers, response: Headers) -> bool:
    """Whether two requests would get the same variant. Servers often answer by agent and language, unannounced."""
    names = ("user-agent", "accept-language")
    return (
        _is_plain(now)
        and variant(_common(earlier, response), response) == variant(_common(now, response), response)
        and all(earlier.get(name) == now.get(name) for name in names)
    )


def _common(request: Headers, response: Headers) -> Headers:
    """Without the picture formats that only some askers offer, unless the server chose it."""
    unused = {"image/jxl", "image/apng"} - {response.mime}
    return request.plus([("Accept", ",".join(each for each in request.get("accept").split(",") if each not in unused))])


def confirmed(earlier: Headers, unchanged: Headers) -> Headers | None:
    """The earlier headers as a 304 updates them. None if it speaks of another version, as after a rollback."""
    name = "etag" if earlier.get("etag") and unchanged.get("etag") else "last-modified"
    if unchanged.get(name) and _version(unchanged.get(name)) != _version(earlier.get(name)):
        return None
    return earlier.without("age").plus(unchanged.without(*_ABOUT_THE_BODY))


def _version(validator: str) -> str:
    """Servers mark the tag of a body that they compress, and a 304 has no body."""
    return validator.removeprefix("W/").replace("-gzip", "")
