"""Connection settings for every protocol: addresses, proxy, certificates and timeouts. Also libcurl's errors."""

import asyncio
import os
import re
import socket
import ssl
import sys
import warnings
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any, cast

from curl_cffi import AsyncCurl, Curl, CurlECode, CurlError, CurlHttpVersion, CurlInfo, CurlMOpt, CurlOpt
from curl_cffi.curl import DEFAULT_CACERT

from kage_py import machine, reasons, urls
from kage_py.errors import Failed, NoTls, TimedOut, Transient, UrlError, UsageError
from kage_py.options import Options
from kage_py.options.network import Proxy

PROXY_LOGIN = "the proxy refuses our login; put USER:PASSWORD@ before its host"
LONGEST_HEAD = 2**18  # Chromium's
_NATIVE_CA = 16  # CURLSSLOPT_NATIVE_CA


@dataclass(frozen=True, slots=True)
class Route:
    """How to reach a host: at addresses that were already checked, through a proxy, or both."""

    addresses: tuple[str, ...] = ()
    proxy: Proxy | None = None

    @property
    def takes_streams(self) -> bool:
        """Whether `open_stream` can use it. libcurl cannot hand over its TLS session with an https proxy."""
        return not (self.proxy and self.proxy.server.startswith("https:"))


class UnknownIssuer(Failed):
    """A certificate leads to no authority that we know."""


class NoTunnel(NoTls):
    """An HTTP proxy cannot or will not connect us to that port."""


class Connector:
    """Makes libcurl handles and raw streams that follow the run's options."""

    def __init__(self, options: Options, spool: Path) -> None:
        self.timeout = options.timeout
        self.max_rate = options.max_rate
        self._transfer_settings: dict[CurlOpt, int] = {
            CurlOpt.LOW_SPEED_LIMIT: max(1, min(options.min_rate, options.max_rate // 2 or options.min_rate)),
            CurlOpt.LOW_SPEED_TIME: max(1, round(self.timeout)),
        }
        self._transfer_settings |= {CurlOpt.MAX_RECV_SPEED_LARGE: options.max_rate} if options.max_rate else {}
        self._transfer_settings |= {CurlOpt.HTTP_VERSION: CurlHttpVersion.V1_0} if options.http10 else {}
        self._verifies = not options.insecure
        self._spool = spool
        self.trusts_system = not os.environ.get("SSL_CERT_FILE")
        self.authorities = os.environ.get("SSL_CERT_FILE") or DEFAULT_CACERT  # curl_cffi reads it only on import
        self._tls_options = _NATIVE_CA if self.trusts_system and sys.platform in ("win32", "darwin") else 0
        self._by_host: dict[str, str] = {}  # files that hold a host's own certificate besides the authorities
        self._contexts: dict[str, ssl.SSLContext] = {}
        if options.cacert:
            self.add_authorities(options.cacert.pem.encode())

    def add_authorities(self, pem: bytes) -> None:
        self.authorities = self._bundle(self.authorities, pem)

    def accept(self, host: str, certificate: bytes) -> None:
        """Trust `certificate` for this host only."""
        self._by_host[host] = self._bundle(self._by_host.get(host, self.authorities), certificate)

    def _bundle(self, earlier: str, pem: bytes) -> str:
        """The path of a new file with both, since libcurl caches what it has read from each path."""
        try:
            both = Path(earlier).read_bytes() + b"\n" + pem
        except OSError as error:
            raise UsageError(f"cannot read {earlier}: {error.strerror}; check SSL_CERT_FILE") from None
        if not (file := self._spool / f"authorities-{sha256(both).hexdigest()[:16]}.pem").exists():
            file.write_bytes(both)
        return str(file)

    def settings(self, url: str, route: Route) -> dict[CurlOpt, Any]:
        settings: dict[CurlOpt, Any] = {
            CurlOpt.PROXY: route.proxy.server if route.proxy else "",
            CurlOpt.NOPROXY: "",  # or curl reads no_proxy itself, and may connect where nothing was checked
            CurlOpt.SUPPRESS_CONNECT_HEADERS: 1,
            CurlOpt.CONNECTTIMEOUT_MS: max(1, int(self.timeout * 1000)),
            CurlOpt.CAINFO: self._by_host.get(urls.host(url), self.authorities),
            CurlOpt.SSL_OPTIONS: self._tls_options,
        }
        name, port = urls.hostname(url), urls.port(url)
        if route.addresses and ":" not in name:
            # Without the plus, libcurl would take a leading - or + in the name for a command, and resolve it itself.
            settings[CurlOpt.RESOLVE] = [f"+{name}:{port}:{','.join(map(urls.bracketed, route.addresses))}"]
        if route.proxy:
            settings |= {CurlOpt.PROXY_CAINFO: self.authorities, CurlOpt.PROXY_SSL_OPTIONS: self._tls_options}
            if login := route.proxy.login:
                settings |= {CurlOpt.PROXYUSERNAME: login.user, CurlOpt.PROXYPASSWORD: login.password}
        if not self._verifies:
            settings |= dict.fromkeys((CurlOpt.SSL_VERIFYPEER, CurlOpt.SSL_VERIFYHOST), 0)
            settings |= dict.fromkeys((CurlOpt.PROXY_SSL_VERIFYPEER, CurlOpt.PROXY_SSL_VERIFYHOST), 0)
        return settings

    def handle(self, url: str, route: Route) -> Curl:
        curl = Curl(cacert=self.authorities)
        curl.setopt(CurlOpt.URL, urls.without_fragment(url))
        curl.setopt(CurlOpt.PROTOCOLS_STR, "http,https,ftp")
        for setting, value in (self._transfer_settings | self.settings(url, route)).items():
            curl.setopt(setting, value)
        return curl

    async def open_stream(
        self, url: str, route: Route, tls: ssl.SSLContext | None = None
    ) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        """A raw connection to the host of `url`, for what libcurl cannot speak."""
        name = urls.hostname(url) if tls else None
        connect = partial(asyncio.open_connection, ssl=tls, server_hostname=name, limit=LONGEST_HEAD)
        if not route.takes_streams:
            raise Failed("cannot use an https proxy for this")
        if route.proxy:
            return await connect(sock=await asyncio.to_thread(self._through_proxy, url, route))
        *others, last = route.addresses
        for address in others:
            with suppress(OSError):
                return await connect(address, urls.port(url))
        return await connect(last, urls.port(url))

    def _through_proxy(self, url: str, route: Route) -> socket.socket:
        """libcurl negotiates the tunnel with the proxy, and we take over its socket."""
        curl = self.handle(f"http://{urls.bracketed(urls.hostname(url))}:{urls.port(url)}/", route)
        try:
            curl.setopt(CurlOpt.HTTPPROXYTUNNEL, 1)
            curl.setopt(CurlOpt.CONNECT_ONLY, 1)
            curl.perform()
            return socket.socket(fileno=socket.dup(cast(int, curl.getinfo(CurlInfo.ACTIVESOCKET))))
        finally:
            curl.close()

    def tls_context(self, url: str) -> ssl.SSLContext:
        """A context for `open_stream` that trusts the same certificates as libcurl."""
        file = self._by_host.get(urls.host(url), self.authorities)
        if file not in self._contexts:
            self._contexts[file] = client_context(file if self._verifies else None)
            if self._tls_options & _NATIVE_CA:
                self._contexts[file].load_default_certs()
        return self._contexts[file]


def client_context(authorities: str | None) -> ssl.SSLContext:
    """With no file of authorities, the context accepts any certificate."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if authorities:
        context.load_verify_locations(authorities)
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # as libcurl does
    else:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


def connection_pool() -> AsyncCurl:
    """Transfers wait in it rather than use up the open files, which pictures on a hundred hosts otherwise can."""
    with warnings.catch_warnings():
        # On Windows, Playwright needs the Proactor loop. curl_cffi copes with it, but says so each time.
        warnings.filterwarnings("ignore", r"\s*Proactor event loop")
        pool = AsyncCurl()
    pool.setopt(CurlMOpt.MAX_TOTAL_CONNECTIONS, max(1, machine.open_files() // 2))  # type: ignore[no-untyped-call]
    return pool


async def perform(multi: AsyncCurl, curl: Curl) -> None:
    try:
        await multi.add_handle(curl)
    finally:
        multi.remove_handle(curl)
        curl.close()


def translate(error: CurlError) -> UrlError:
    detail = re.sub(r"^.*?curl: \(\d+\) |\. See https://curl\.se.*$| after \d+ ms", "", str(error), flags=re.DOTALL)
    if "response 407" in detail or re.search("rejected by the SOCKS5|authentication method", detail):
        return Failed(PROXY_LOGIN)
    if "CONNECT tunnel failed" in detail or "complete SOCKS" in detail:
        return NoTunnel("the proxy cannot connect", detail)
    if error.code in (CurlECode.COULDNT_RESOLVE_PROXY, CurlECode.PROXY) or re.search("(via|over proxy) ", detail):
        return Transient("cannot use the proxy", detail)
    match error.code:
        case CurlECode.PEER_FAILED_VERIFICATION:
            kind = UnknownIssuer if re.search("issuer|self.signed|first certificate", detail) else Failed
            return kind(reasons.BAD_CERTIFICATE, f"{detail}; --cacert adds an authority")
        case CurlECode.SSL_CACERT_BADFILE:
            return Failed("cannot read the trusted certificates; check SSL_CERT_FILE", detail)
        case CurlECode.SSL_CONNECT_ERROR:
            # A server that sends an alert does speak TLS.
            return Failed("TLS error", detail) if "alert" in detail.lower() else NoTls("TLS error", detail)
        case CurlECode.COULDNT_CONNECT:
            return NoTls(reasons.CANNOT_CONNECT, detail)
        case CurlECode.OPERATION_TIMEDOUT:
            return TimedOut("timed out")
        case CurlECode.GOT_NOTHING | CurlECode.RECV_ERROR | CurlECode.SEND_ERROR | CurlECode.PARTIAL_FILE:
            return Transient("connection dropped", detail)
        case CurlECode.URL_MALFORMAT | CurlECode.UNSUPPORTED_PROTOCOL:
            return Failed("not an HTTP resource", detail)
        case _:
            return Transient("network error", detail)
