"""Resolves host names, picks the proxy, and keeps a public site from making kage connect to a private address."""

import asyncio
import ipaddress
import re
import socket
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from urllib.request import getproxies, proxy_bypass

from cachetools import LRUCache

from kage_py import reasons, urls
from kage_py.errors import Failed, Unavailable, UnknownHost
from kage_py.net.connections import Route
from kage_py.options.network import Pin, Proxy, parse_proxy

_REMEMBERED_SECONDS = 300
_REMEMBERED_HOSTS = 2000
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_INTERNAL_NAME = re.compile(r"[^.]+|.*\.(internal|intranet|local|localdomain|lan|corp|home|home\.arpa)")
_RESOLVES_REMOTELY = ("socks5h:", "socks4a:")


class Resolver:
    """Resolves names itself, so that the address that is checked is the one that is connected to."""

    def __init__(self, pins: Iterable[Pin], allow_private: bool, proxy: Proxy | None = None) -> None:
        self._pins = {(pin.host, pin.port): pin.address for pin in pins}
        self._allow_private = allow_private
        self._proxy = proxy
        self._proxies = getproxies()
        self._private_seeds: set[tuple[str, int]] = set()
        self._has_public_seed = False
        # Not a TTLCache, since an expired entry still serves while DNS is down.
        self._cache = LRUCache[str, tuple[float, tuple[str, ...]]](_REMEMBERED_HOSTS)

    async def trust(self, seed: str, may_be_http: bool = False) -> None:
        """Allow a seed's host even if it is private. If all seeds are private, other private hosts are allowed too."""
        name = urls.hostname(seed)
        addresses = tuple(address for (host, _), address in self._pins.items() if host == name)
        with suppress(Failed):
            addresses = addresses or await self._resolve(name, self._proxy_for(seed))
        # All its addresses must be private, since any public site can add a private one to its DNS.
        if not any(map(is_public, addresses)) if addresses else _INTERNAL_NAME.fullmatch(name.rstrip(".")):
            self._private_seeds |= {(name, urls.port(seed)), (name, 80 if may_be_http else 443)}
        else:
            self._has_public_seed = True

    async def route(self, url: str) -> Route:
        """How to reach the host of `url`. Raises if that is not allowed."""
        name, port = urls.hostname(url), urls.port(url)
        if pinned := self._pins.get((name, port)):
            return Route((pinned,), self._proxy and self._proxy_for(url))
        proxy = self._proxy_for(url)
        addresses = self._checked(name, port, await self._resolve(name, proxy))
        is_local = addresses and not self._proxy and ipaddress.ip_address(addresses[0]).is_loopback
        return Route(addresses, None if is_local else proxy)

    def _proxy_for(self, url: str) -> Proxy | None:
        named = self._proxy or self._proxies.get(url.partition(":")[0]) or self._proxies.get("all")
        try:
            return parse_proxy(named) if named and not self._is_exempt(url) else None
        except ValueError as error:
            raise Failed("the proxy that the environment names is not valid", str(error)) from None

    def _is_exempt(self, url: str) -> bool:
        """Whether no_proxy covers it. Python matches only names, so networks such as 10.0.0.0/8 are tested here."""
        for each in self._proxies.get("no", "").split(","):
            with suppress(ValueError):
                if "/" in each and ipaddress.ip_address(urls.hostname(url)) in ipaddress.ip_network(
                    each.strip(), False
                ):
                    return True
        return bool(proxy_bypass(urls.host(url)))

    def _checked(self, name: str, port: int, addresses: Sequence[str]) -> tuple[str, ...]:
        """The allowed addresses. If there are none to check, a proxy will resolve the name, so the name is judged."""
        if self._allow_private or (name, port) in self._private_seeds:
            return tuple(addresses)
        is_private = bool(self._private_seeds) and not self._has_public_seed
        if not (allowed := permitted(addresses, is_private)) and (
            addresses or (not is_private and _INTERNAL_NAME.fullmatch(name.rstrip(".")))
        ):
            raise Unavailable("private address", "--allow-private permits it")
        return allowed

    async def _resolve(self, name: str, proxy: Proxy | None) -> tuple[str, ...]:
        with suppress(ValueError):
            return (str(ipaddress.ip_address(name)),)
        if name.rstrip(".").rpartition(".")[2] == "localhost":
            return ("127.0.0.1", "::1")
        if proxy and proxy.server.startswith(_RESOLVES_REMOTELY):
            return ()
        try:
            return await self._look_up(name)
        except UnknownHost:
            if proxy:
                return ()  # behind a proxy, often only the proxy can resolve names
            raise

    async def _look_up(self, name: str) -> tuple[str, ...]:
        expires, addresses = self._cache.get(name, (0.0, ()))
        if expires > time.monotonic():
            return addresses
        try:
            found = await asyncio.get_running_loop().getaddrinfo(name, None, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError):
            if addresses:
                return addresses  # the site may be up though DNS is down
            raise UnknownHost(reasons.UNKNOWN_HOST, name) from None
        addresses = tuple(dict.fromkeys(str(entry[4][0]) for entry in found))
        self._cache[name] = (time.monotonic() + _REMEMBERED_SECONDS, addresses)
        return addresses


def permitted(addresses: Iterable[str], site_is_private: bool) -> tuple[str, ...]:
    """The addresses that a site may lead us to. Never a link-local one, where clouds serve a machine's credentials."""
    return tuple(
        each for each in addresses if is_public(each) or (site_is_private and not _unwrapped(each).is_link_local)
    )


def is_public(address: str) -> bool:
    ip = _unwrapped(address)
    return ip.is_global and not (ip.is_multicast or ip.is_reserved or getattr(ip, "is_site_local", False))


def _unwrapped(address: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    """The IPv4 address inside an IPv6 one, if there is any."""
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv4Address):
        return ip
    translated = ipaddress.IPv4Address(int(ip) & 0xFFFFFFFF) if ip in _NAT64 else None
    return ip.ipv4_mapped or ip.sixtofour or translated or ip
