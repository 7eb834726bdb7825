"""Where a crawl starts and which URLs belong to it: `Seed` and `Scope`."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from urllib.parse import unquote, urlsplit

import ada_url

from kage_py import mimes, urls
from kage_py.errors import UsageError
from kage_py.options import Options
from kage_py.options.logins import Password
from kage_py.reasons import Cause, Reason

_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:/|(?:mailto|javascript|data|about|tel):", re.IGNORECASE)
# ann:123/abc@host is a valid URL, with port 123 on the host ann. But localhost:3000/@ann means what it says.
_AMBIGUOUS_LOGIN = re.compile(
    r"(?!(?:localhost|[\d.]+):|\[)(?:[\w-]+:[^/?#@]*[/?#].*[^/]@[a-z][\w-]*"
    r"|(?:[^/?#@]+:|[^/?#]*@(?![^/?#]*[.:]))[^/?#@]*[/?#\\].*@(?:[\w.-]+\.[a-z]{2,}|\d+(?:\.\d+){3}|localhost|[\w.-]+(?=:\d)|\[.*\]))"
    r"(?::\d+)?(?:[/?#].*)?",
    re.IGNORECASE,
)
_ADVICE = "in a password, write / ? # as %2F %3F %23"

EXCLUDED = Reason("matches --exclude", Cause.EXCLUDED)
OUTSIDE = Reason("outside the site", Cause.OUT_OF_SCOPE)
OFF_TRAVEL = Reason("outside the folders that --travel allows", Cause.OUT_OF_SCOPE)
_OFF_PREFIX = Reason("outside --scope-prefix", Cause.OUT_OF_SCOPE)


@dataclass(frozen=True)
class Seed:
    url: str
    may_be_http: bool  # no scheme was given, and there are no credentials to expose
    login: Password | None = None

    @property
    def as_http(self) -> str:
        return ada_url.normalize_url("http" + self.url.removeprefix("https"))


def parse_seed(text: str) -> Seed:
    """Read a starting point as a user types it: perhaps without a scheme, perhaps with a login."""
    text = text.strip().strip("\ufeff")
    # Messages hide all up to the last @, since a password may hold any character.
    shown = urls.without_secrets(re.sub(r"(?s)^(\w+:/+)?.*@", r"\1", text))
    bare = not _SCHEME.match(text)
    if bare and text.startswith((".", "/", "\\", "~")) and not text.startswith("//"):
        raise UsageError(f"{shown!r} looks like a file; give a web address such as example.com")
    if _AMBIGUOUS_LOGIN.fullmatch(re.sub(r"^\w+://", "", text)):
        raise UsageError(f"cannot tell where the login ends in {shown!r}; {_ADVICE}, and in a path or query @ as %40")
    try:
        url = ada_url.URL(f"https://{text}" if bare else text)
    except ValueError:
        advice = f" (login not shown); {_ADVICE}" if "@" in text else ""
        raise UsageError(f"{shown!r} is not a valid URL{advice}") from None
    if not urls.is_web(url.href):
        raise UsageError(f"{shown!r}: only http, https and ftp URLs can be cloned")
    if not re.fullmatch(r"\[[\da-f:]+\]|[\w-]+(\.[\w-]+)*\.?", url.hostname):
        raise UsageError(f"{shown!r} is not a valid URL")
    if not url.username and not url.password:
        return Seed(url.href, bare)
    login = Password(*(unquote(each, errors="surrogateescape") for each in (url.username, url.password)))
    return Seed(urls.without_credentials(url.href), False, login)


class Scope:
    """The hosts and paths that are crawled, by --subdomains, --reach, --scope-prefix, --exclude and --travel."""

    def __init__(self, hosts: Iterable[str], options: Options) -> None:
        self._hosts = set(hosts)
        self._options = options
        self.starts = StartFolders(options.travel)

    def add_host(self, host: str) -> None:
        self._hosts.add(host)

    def has_host(self, url: str) -> bool:
        """Whether the host is one of the site's own."""
        host = urls.host(url)
        if host in self._hosts:
            return True
        return self._options.subdomains and any(_is_subdomain(host, ours) for ours in self._hosts)

    def reaches(self, url: str) -> bool:
        """Whether links to this host are followed. That does not make it the site's own."""
        options = self._options
        if self.has_host(url) or options.reach == "web" or (options.mirror_links and self.starts.has_host(url)):
            return True
        if options.reach == "host":
            return False
        return _reach_group(urls.host(url), options.reach) in (
            _reach_group(host, options.reach) for host in self._hosts
        )

    def is_first_party(self, url: str) -> bool:
        """Whether a failure here is the site's own, as on its CDN subdomain."""
        return self.has_host(url) or _domain(urls.host(url)) in map(_domain, self._hosts)

    def refusal(self, url: str) -> str | None:
        """The rule that keeps `url` out of the crawl, if any."""
        if not urls.is_web(url) or not self.reaches(url):
            return OUTSIDE
        if self.excludes(url):
            return EXCLUDED
        prefixes = self._options.scope_prefix
        if prefixes and not any(_is_under_path(path, prefix) for path in _paths(url) for prefix in prefixes):
            return _OFF_PREFIX
        return None if self.starts.allows(url) else OFF_TRAVEL

    def excludes(self, url: str) -> bool:
        return any(_is_under_path(path, excluded) for excluded in self._options.exclude for path in _paths(url))


class StartFolders:
    """The folders of the seeds, from which --travel lets the crawl go down, up or both ways."""

    def __init__(self, direction: str) -> None:
        self._direction = direction
        self._hosts: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def add(self, url: str) -> None:
        self._hosts[urls.bare_host(url)][_folders(url)[-1]] += 1

    def remove(self, url: str) -> None:
        self._hosts[urls.bare_host(url)][_folders(url)[-1]] -= 1

    def has_host(self, url: str) -> bool:
        return urls.bare_host(url) in self._hosts

    def allows(self, url: str) -> bool:
        if self._direction == "both" or not self.has_host(url):
            return True
        starts, (*above, folder) = self._hosts[urls.bare_host(url)], _folders(url)
        if starts[folder] or starts[unquote(urlsplit(url).path) + "/"]:
            return True
        if self._direction == "down":
            return any(starts[each] for each in above)
        return self._direction == "up" and any(count and start not in above for start, count in starts.items())


def is_twin(url: str, other: str) -> bool:
    """Whether `other` is on the `www` or `https` variant of the host of `url`."""
    same_name = urls.without_www(urls.hostname(url)) == urls.without_www(urls.hostname(other))
    scheme_changes = url.partition(":")[0] != other.partition(":")[0]
    return same_name and (scheme_changes or urls.port(url) == urls.port(other))


def _is_subdomain(host: str, site: str) -> bool:
    name = urls.without_www(site)
    if name != site and urls.suffix_list()(name).suffix == name.partition(":")[0]:
        name = site  # without its www, www.gov.uk would cover every site under a public suffix
    return host == name or host.endswith(f".{name}")


@lru_cache(maxsize=1024)
def _domain(host: str) -> str:
    """Like `urls.registered_domain`, but with the port, and a host under no known suffix is its own domain."""
    name, colon, port = host.partition(":")
    domain = urls.suffix_list()(name).top_domain_under_public_suffix
    return domain + colon + port if domain else host


def _reach_group(host: str, reach: str) -> str:
    """What two hosts must share for --reach: the domain or the top-level domain. An IP address has neither."""
    name = urlsplit(f"//{host}").hostname or ""
    if urls.is_address(name):
        return name
    return name.rpartition(".")[2] if reach == "tld" else _domain(name)


def _is_under_path(path: str, prefix: str) -> bool:
    """Match whole segments: /docs covers /docs, /docs/x and /docs.html, but not /docsify."""
    prefix = prefix.rstrip("/")
    rest = path.removeprefix(prefix)
    return path.startswith(prefix) and (not rest or rest.startswith("/") or bool(mimes.SECTION_SUFFIX.fullmatch(rest)))


def _paths(url: str) -> list[str]:
    """What path rules are matched against: the path, and for a hash route also the route alone and after the path."""
    path = unquote(urlsplit(url).path)
    if not (route := unquote(urls.route(url).partition("?")[0])):
        return [path]
    return [path, f"{path}#{route}", "/" + route.lstrip("!/")]


def _folders(url: str) -> list[str]:
    """Each folder of the path, from the root down: /, /a/ and /a/b/ for /a/b/c."""
    return list(accumulate(f"{name}/" for name in unquote(urlsplit(url).path).split("/")[:-1]))
