"""URLs as browsers read them, the crawl key that tells when two are one page, and which hosts are one site."""

import re
import string
from collections.abc import Callable
from functools import cache, lru_cache
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

import ada_url

from kage_py.credentials import PATH_SESSION, UUID, is_session_parameter, may_be_secret_parameter

if TYPE_CHECKING:
    from tldextract import TLDExtract

_DEFAULT_PORTS = {"http": 80, "https": 443, "ftp": 21}
_UNRESERVED = frozenset(string.ascii_letters + string.digits + "-._~")
_ESCAPE = re.compile(r"%[0-9a-fA-F]{2}")
_STRAY_PERCENT = re.compile(r"%(?![0-9a-fA-F]{2})")
_USERINFO = re.compile(r"(?<=://)[^/?#]*@")
_URL_IN_TEXT = re.compile(r"(?:https?|ftp)://\S+")
_TRACKING = r"utm_\w+|[gd]clid|fbclid|msclkid|yclid|mc_[ce]id|_ga|_gl"
MADE_UP_ID = re.compile(rf"(?<![a-z\d])(?=[a-z]*+\d)(?=\d*+[a-z])[a-z\d]{{16,}}|{UUID}", re.IGNORECASE)
_REFRESH = re.compile(r"""\s*(\d*)[\d.]*\s*[;,\s]\s*(?:url\s*=\s*)?["']?(.*?)["']?\s*""", re.IGNORECASE | re.DOTALL)
_TRACKING_PARAMETER = re.compile(rf"(?:{_TRACKING})=.*", re.IGNORECASE)


# Parts.


def is_web(url: str) -> bool:
    """Whether kage can fetch it: http, https or ftp."""
    return url.startswith(("http://", "https://", "ftp://"))


def is_as_safe(url: str, other: str) -> bool:
    """Whether `url` has the scheme of `other`, or goes from http up to https."""
    scheme, was = url.partition(":")[0], other.partition(":")[0]
    return scheme == was or (was, scheme) == ("http", "https")


def absolute(reference: str, base: str) -> str | None:
    """Resolve as a browser does, dropping any credentials. None if it is not a URL."""
    try:
        url = ada_url.join_url(base, reference)
    except ValueError:
        return None
    return without_credentials(url) if "@" in url and "://" in url[:12] else url


def without_fragment(url: str) -> str:
    return url.partition("#")[0]


def host(url: str) -> str:
    """The host name, with the port unless that is the default."""
    return url.split("/", 3)[2]


def hostname(url: str) -> str:
    return urlsplit(url).hostname or ""


def bracketed(name: str) -> str:
    """A host name as it is written before a port: an IPv6 address gets brackets."""
    return f"[{name}]" if ":" in name else name


def without_www(name: str) -> str:
    return name.removeprefix("www.")


def bare_host(url: str) -> str:
    """The same for a host and its `www` variant."""
    return without_www(host(url))


def port(url: str) -> int:
    parts = urlsplit(url)
    return _DEFAULT_PORTS[parts.scheme] if parts.port is None else parts.port


def origin(url: str) -> str:
    return "/".join(url.split("/", 3)[:3])


def route(url: str) -> str:
    """The fragment if it names a view of a single-page app (`#/x`, `#!x`), else nothing."""
    fragment = url.partition("#")[2]
    return fragment if fragment.startswith(("/", "!")) else ""


def anchor(url: str) -> str:
    """The part of the fragment that names a place in the page."""
    fragment = url.partition("#")[2]
    return fragment.partition("#")[2] if route(url) else fragment


def split_heading(key: str) -> tuple[str, str] | None:
    """Split docsify's `#/route?id=name` into the key of the page and the name of an element in it."""
    view, _, name = route(key).partition("?id=")
    if not name or "&" in name:
        return None
    return crawl_key(f"{without_fragment(key)}#{view}"), unquote(name)


def split_refresh(content: str) -> tuple[str, str]:
    """The whole seconds and the target of a Refresh header or meta tag, as written. Either may be empty."""
    match = _REFRESH.fullmatch(content[:8192])
    return (match[1], match[2]) if match else ("", "")


def parse_refresh(content: str, base: str) -> tuple[str | None, float]:
    """Where a Refresh header or meta tag leads, and after how many seconds."""
    seconds, target = split_refresh(content)
    url = absolute(target, base) if seconds and target else None
    return (url, float(seconds)) if url and is_web(url) else (None, 0)


# Secrets.


def without_credentials(url: str) -> str:
    return _USERINFO.sub("", url, count=1) if "@" in url.partition("://")[2].split("/", 1)[0] else url


@lru_cache(maxsize=1024)
def without_secrets(url: str) -> str:
    """The URL for a message or a file's name: without whatever may be a session id, token, password or signature."""
    return without_parameters(url, may_be_secret_parameter)


def without_parameters(url: str, is_secret: Callable[[str], bool]) -> str:
    """Without each `name=value` that is secret or holds one, as `next=%2F%3Ftoken%3D…` does."""
    if "=" not in url:
        return url

    def holds_secret(pair: str) -> bool:
        if "%" not in pair and ";" not in pair and "?" not in pair:
            return is_secret(pair)
        return any(map(is_secret, re.split("[?&;]", unquote(pair))))

    address, mark, fragment = url.partition("#")
    if "=" in fragment:
        is_query = "?" not in fragment  # as OAuth writes it
        fragment = _drop_parameters("?" * is_query + fragment, holds_secret)[is_query:]
    return _drop_parameters(address, holds_secret) + mark + fragment


def _drop_parameters(address: str, is_unwanted: Callable[[str], object]) -> str:
    if "?" not in address and ";" not in address:
        return address
    path, _, query = address.partition("?")
    kept = "&".join(pair for pair in query.split("&") if not is_unwanted(pair))
    return PATH_SESSION.sub("", path) + (f"?{kept}" if kept else "")


def scrubbed(text: str) -> str:
    """A message, without the secrets of the URLs in it."""
    return _URL_IN_TEXT.sub(lambda match: without_credentials(without_secrets(match[0])), text)


# Identity.


@lru_cache(maxsize=8192)
def crawl_key(url: str) -> str:
    """The identity of the page at an absolute URL. It is never what we request, and may hold a secret."""
    if "%" in url:
        url = _ESCAPE.sub(_canonical_escape, _STRAY_PERCENT.sub("%25", url))
    address = without_fragment(url)
    if "=" in address:
        address = _drop_parameters(address, is_session_parameter)
    address = _drop_parameters(address, _TRACKING_PARAMETER.fullmatch)
    view = route(url).partition("#")[0]
    return f"{address}#{view}" if view.strip("!/") else address


def _canonical_escape(match: re.Match[str]) -> str:
    character = chr(int(match[0][1:], 16))
    return character if character in _UNRESERVED else match[0].upper()


def index_twin(key: str) -> str | None:
    """`/a/` for `/a/index.html` and the reverse: often, but not always, the same page."""
    if "?" in key or "#" in key:
        return None
    folder, _, name = key.rpartition("/")
    return {"": f"{folder}/index.html", "index.html": f"{folder}/"}.get(name)


def spelling(url: str) -> str:
    """A form that is equal for URLs that differ only in scheme, `www`, a closing slash, index.html or a secret."""
    return _plain(without_secrets(url))


def is_respelling(key: str, other: str) -> bool:
    """Whether they differ only in scheme, `www`, a closing slash, index.html or the heading that they name."""
    return len({_plain((split_heading(each) or (each,))[0]) for each in (key, other)}) == 1


def _plain(url: str) -> str:
    return without_www(url.partition("://")[2]).removesuffix("/index.html").rstrip("/")


# Sites.


_LOOPBACK = re.compile(r"http://(?:127(?:\.\d+){3}|\[::1\]|(?:[^/?#]*\.)?localhost\.?)(?::\d+)?(?:/|$)")


@cache
def suffix_list() -> "TLDExtract":
    from tldextract import TLDExtract  # slow to import, and a site on one host never needs it

    return TLDExtract(suffix_list_urls=(), cache_dir=None, include_psl_private_domains=True)


def is_address(name: str) -> bool:
    """Whether a host name is an IP address."""
    return ":" in name or name.rpartition(".")[2].isdecimal()


def is_below(name: str, domain: str) -> bool:
    """Whether the host `name` is `domain` or one of its subdomains."""
    return name == domain or (name.endswith(f".{domain}") and not is_address(name))


@lru_cache(maxsize=1024)
def registered_domain(name: str) -> str:
    """As browsers see it: an ending that is not on the list counts as a suffix."""
    parts = suffix_list()(name)
    return (parts.top_domain_under_public_suffix or name) if parts.suffix else ".".join(name.split(".")[-2:])


@lru_cache(maxsize=1024)
def is_same_site(origin: str, other: str) -> bool:
    """The same scheme and registered domain, on any port."""
    if origin.partition(":")[0] != other.partition(":")[0] or "://" not in origin:
        return False
    name, other_name = hostname(origin), hostname(other)
    if name == other_name or is_address(name) or name.split(".")[-2:] != other_name.split(".")[-2:]:
        return name == other_name
    return registered_domain(name) == registered_domain(other_name)


def is_secure(url: str) -> bool:
    """Whether a browser treats the URL as secure: it is https, or on this machine."""
    return url.startswith("https:") or bool(_LOOPBACK.match(url))
