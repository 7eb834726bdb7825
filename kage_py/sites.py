"""Which hosts are one site, by the public suffix list, and which a browser takes for secure."""

import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from kage_py import urls

if TYPE_CHECKING:
    from tldextract import TLDExtract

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
    name, other_name = urls.hostname(origin), urls.hostname(other)
    if name == other_name or is_address(name) or name.split(".")[-2:] != other_name.split(".")[-2:]:
        return name == other_name
    return registered_domain(name) == registered_domain(other_name)


def is_secure(url: str) -> bool:
    """Whether a browser treats the URL as secure: it is https, or on this machine."""
    return url.startswith("https:") or bool(_LOOPBACK.match(url))
