"""Cookies by a browser's rules (RFC 6265bis): those that servers set, and those that the user brings.

Python's cookiejar follows older rules, and knows neither SameSite nor public suffixes.
"""

import calendar
import math
import re
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from kage_py import urls
from kage_py.options.logins import SavedCookie
from kage_py.records import Headers, Request
from kage_py.records.http import SameSite
from kage_py.redaction.tracker import SecretTracker

_SAME_SITE = {"strict": SameSite.STRICT, "lax": SameSite.LAX, "none": SameSite.NONE}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DATE_PARTS = {
    "time": r"(\d\d?):(\d\d?):(\d\d?)(?!\d)",
    "day": r"\d\d?(?!\d)",
    "month": "|".join(_MONTHS),
    "year": r"\d{2,4}(?!\d)",
}
_LONGEST, _PER_DOMAIN = 4096, 180  # Chromium's limits


@dataclass(frozen=True, slots=True)
class Cookie:
    name: str
    value: str
    domain: str  # with a leading dot if it covers subdomains
    path: str
    expires: float
    secure: bool
    http_only: bool
    same_site: SameSite

    @property
    def pair(self) -> str:
        return f"{self.name}={self.value}" if self.name else self.value

    def covers(self, path: str) -> bool:
        return path == self.path or path.startswith(self.path.removesuffix("/") + "/")


class CookieJar:
    def __init__(self, secrets: SecretTracker) -> None:
        self.domains: dict[str, dict[tuple[str, str], Cookie]] = {}  # then by name and path, the oldest first
        self._secrets = secrets

    def load(self, cookies: Sequence[SavedCookie], seeds: Sequence[str], subdomains: bool) -> str:
        """Take the saved cookies that are for the seeds. Returns the reason if none will be sent, else ""."""
        names = {urls.without_www(urls.hostname(seed)) for seed in seeds}
        related = [each for each in cookies if _is_for(each.domain, names, subdomains)]
        fresh = [each for each in related if not 0 < each.expires < time.time()]
        for cookie in fresh:
            self._put(_from_saved(cookie))
            self._secrets.add_stored(cookie.name, cookie.value, http_only=cookie.http_only)
        if not related:
            return "they are for other hosts" if cookies else "the file holds none"
        if not fresh:
            return "they have expired"
        return "" if any(map(urls.is_secure, seeds)) or not all(each.secure for each in fresh) else "they need https"

    def remember(self, request: Request, headers: Headers, is_own_site: bool) -> None:
        """Store the cookies that a response sets. Those of the site itself may be secrets."""
        context, url = request.context, request.url
        for value in headers.all("set-cookie"):
            if is_own_site:
                name, _, content = value.partition(";")[0].partition("=")
                self._secrets.learn(name, content.strip(), request, http_only="httponly" in value.lower())
            allowed = context.same_site(url)
            if allowed >= SameSite.LAX:  # a navigation may set any cookie, even from another site
                allowed = SameSite.STRICT
            if (cookie := parse_cookie(value, url)) and cookie.same_site <= allowed:
                self._put(cookie)

    def header(self, url: str, allowed: SameSite, from_page: str = "", given: str = "") -> str:
        """The Cookie header for `url`. For each name the page's own wins over ours, and ours over one `given`."""
        ours = "; ".join(cookie.pair for cookie in self._matching(url) if cookie.same_site <= allowed)
        return _merged(_merged(given if allowed else "", ours), from_page)

    def withheld(self, url: str, allowed: SameSite) -> list[str]:
        """The names of the cookies that SameSite keeps from a request."""
        return [cookie.name for cookie in self._matching(url) if cookie.same_site > allowed]

    def without_ours(self, header: str) -> str:
        ours = {cookie.pair for each in self.domains.values() for cookie in each.values()} if header else set()
        return "; ".join(pair for pair in _pairs(header) if pair not in ours)

    def readable(self, url: str) -> list[str]:
        """Set-Cookie values that give a fresh browser the cookies its scripts could read at `url`."""
        return [
            f"{cookie.pair}; Path={cookie.path}"
            + (f"; Domain={cookie.domain}" if cookie.domain.startswith(".") else "")
            + ("; Secure" if cookie.secure else "")
            + (f"; SameSite={cookie.same_site.name}" if cookie.secure or cookie.same_site is SameSite.STRICT else "")
            for cookie in self._matching(url)
            if not cookie.http_only
        ]

    def _put(self, cookie: Cookie) -> None:
        kept = self.domains.setdefault(cookie.domain, {})
        kept[cookie.name, cookie.path] = cookie
        if cookie.expires <= time.time():
            del kept[cookie.name, cookie.path]
        elif len(kept) > _PER_DOMAIN:  # a login is most often HttpOnly, so evict the others first
            del kept[min(kept, key=lambda key: kept[key].http_only)]

    def _matching(self, url: str) -> list[Cookie]:
        """The cookies for `url`, the longest path first."""
        if not self.domains:
            return []
        address, now, is_secure = urlsplit(url), time.time(), urls.is_secure(url)
        labels = (host := address.hostname or "").split(".")
        domains = (*("." + ".".join(labels[start:]) for start in range(len(labels))), host)
        found = (cookie for domain in domains for cookie in self.domains.get(domain, {}).values())
        sent = (each for each in found if each.expires > now and each.covers(address.path) and each.secure <= is_secure)
        return sorted(sent, key=lambda cookie: -len(cookie.path))


def _is_for(domain: str, names: Iterable[str], subdomains: bool) -> bool:
    """Whether a cookie's domain applies to one of the hosts `names`, which are given without www."""
    bare = urls.without_www(domain.lstrip(".").strip("[]"))
    return any(
        bare == name or (domain.startswith(".") and name.endswith(domain)) or (subdomains and bare.endswith(f".{name}"))
        for name in names
    )


def _from_saved(saved: SavedCookie) -> Cookie:
    """cookies.txt has no SameSite, so None is assumed. That is safe: `Logins` keeps the login from third parties."""
    name = saved.domain.lstrip(".").strip("[]")
    is_wide = saved.domain.startswith(".") and "." in name and not urls.is_address(name)
    expires = saved.expires if saved.expires > 0 else math.inf
    flags = saved.secure, saved.http_only, _SAME_SITE.get(saved.same_site, SameSite.NONE)
    return Cookie(saved.name, saved.value, "." * is_wide + name, saved.path, expires, *flags)


def _pairs(header: str) -> list[str]:
    return [pair.strip() for pair in header.split(";") if pair.strip()]


def _merged(weak: str, strong: str) -> str:
    names = {pair.partition("=")[0] for pair in _pairs(strong)}
    return "; ".join([*(pair for pair in _pairs(weak) if pair.partition("=")[0] not in names), *_pairs(strong)])


def parse_cookie(line: str, url: str) -> Cookie | None:
    """What a Set-Cookie header from `url` sets. None if a browser would refuse it."""
    pair, *rest = line.split(";")
    name, value = (each.strip(" \t") for each in (pair.split("=", 1) if "=" in pair else ("", pair)))
    given = {key.strip().lower(): text.strip() for key, _, text in (each.partition("=") for each in rest)}
    address = urlsplit(url)
    path = given.get("path", "")
    cookie = Cookie(
        name,
        value,
        _domain(given.get("domain", ""), address.hostname or ""),
        path if path.startswith("/") else address.path.rpartition("/")[0] or "/",
        _expiry(given),
        "secure" in given,
        "httponly" in given,
        _SAME_SITE.get(given.get("samesite", "").lower(), SameSite.LAX),
    )
    prefix = (name or value).lower()
    needs_secure = prefix.startswith(("__secure-", "__host-")) or cookie.same_site is SameSite.NONE
    is_refused = (
        not (cookie.domain and 0 < len(name + value) <= _LONGEST)
        or re.search(r"[\0-\x08\n-\x1f\x7f]", line)
        or (not urls.is_secure(url) if cookie.secure else needs_secure)
        or (prefix.startswith("__host-") and (path != "/" or cookie.domain.startswith(".")))
    )
    return None if is_refused else cookie


def _domain(given: str, host: str) -> str:
    """The cookie's domain, from its Domain attribute. Empty if `host` may not set a cookie for that."""
    name = given.lower().removeprefix(".")
    if not name or (name == host and ("." not in name or urls.is_address(name))):
        return host
    is_allowed = name == host or (urls.is_below(host, name) and urls.is_below(name, urls.registered_domain(host)))
    return f".{name}" if is_allowed else ""


def _expiry(given: dict[str, str]) -> float:
    if re.fullmatch(r"[+-]?[0-9]+", age := given.get("max-age", "")):
        return time.time() + float(age) if float(age) > 0 else 0
    found: dict[str, re.Match[str]] = {}
    for word in re.findall("[0-9a-z:]+", given.get("expires", "").lower()):
        for part, pattern in _DATE_PARTS.items():
            if part not in found and (match := re.match(pattern, word)):
                found[part] = match
                break
    if len(found) < len(_DATE_PARTS):
        return math.inf
    year, month, day = int(found["year"][0]), _MONTHS.index(found["month"][0]) + 1, int(found["day"][0])
    year += 2000 if year < 70 else 1900 if year < 100 else 0
    return calendar.timegm((year, month, day, *map(int, found["time"].groups())))
