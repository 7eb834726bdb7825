"""Verifies a certificate whose issuer libcurl does not know, by looking where a browser would look."""

import asyncio
import os
import re
import sqlite3
import ssl
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import pkcs7
from cryptography.x509.oid import AuthorityInformationAccessOID
from cryptography.x509.verification import PolicyBuilder, Store, VerificationError
from curl_cffi import CurlError

from kage_py import urls
from kage_py.errors import UrlError
from kage_py.net.addresses import Resolver
from kage_py.net.client import HttpClient
from kage_py.net.connections import Connector, Route, client_context
from kage_py.records import Request

_MOST_DOWNLOADS, _MOST_REDIRECTS, _LARGEST_DOWNLOAD = 5, 5, 2**16
_PEM = re.compile(rb"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")
_UNREADABLE = (
    *(ValueError, TypeError, UnsupportedAlgorithm),
    *(x509.InvalidVersion, x509.DuplicateExtension, x509.UnsupportedGeneralNameType),
)
# A Python that was built elsewhere does not know where this system keeps its authorities.
_BUNDLES = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem")
_CHROMIUM = (".pki/nssdb/cert9.db", ".local/share/pki/nssdb/cert9.db")
# NSS names its columns after PKCS #11's attributes: the value, issuer, serial number and trust for servers.
_TRUSTED = """SELECT certificate.a11 FROM nssPublic AS certificate JOIN nssPublic AS trust USING (a81, a82)
WHERE certificate.a0 = x'00000001' AND trust.{}"""
_IS_ANCHOR = ("ace536358 = x'ce534352'", "a62c = x'00000002'")  # before and since PKCS #11 3.2


class ChainVerifier:
    """Adds the system's and Chromium's authorities, and downloads intermediates that a server fails to send."""

    def __init__(self, connector: Connector, client: HttpClient, resolver: Resolver) -> None:
        self._connector = connector
        self._client = client
        self._resolver = resolver
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._examined: set[tuple[str, bytes]] = set()
        if connector.trusts_system:  # on Windows and macOS, libcurl has asked the system already
            connector.add_authorities(b"\n".join((*_system_authorities(), *_chromium_authorities())))

    async def complete_chain(self, url: str, route: Route) -> None:
        """Accept the server's certificate if the intermediates that it names lead to a trusted authority.

        Those come over plain HTTP, and libcurl does not check what it is given to trust. So the chain is verified
        here, and libcurl gets only the server's own certificate, for this one host.
        """
        async with self._locks[host := urls.host(url)]:
            if (leaf := await self._certificate_of(url, route)) and (host, leaf) not in self._examined:
                with suppress(*_UNREADABLE):
                    if await self._is_valid(x509.load_der_x509_certificate(leaf), urls.hostname(url)):
                        self._connector.accept(host, ssl.DER_cert_to_PEM_cert(leaf).encode())
                self._examined.add((host, leaf))

    async def _certificate_of(self, url: str, route: Route) -> bytes | None:
        with suppress(OSError, CurlError, UrlError):
            async with asyncio.timeout(self._connector.timeout):
                _, writer = await self._connector.open_stream(url, route, client_context(None))
            leaf: bytes | None = writer.get_extra_info("ssl_object").getpeercert(binary_form=True)
            writer.transport.abort()
            return leaf
        return None

    async def _is_valid(self, leaf: x509.Certificate, name: str) -> bool:
        if not (queue := _issuer_urls(leaf)):
            return False
        policy = PolicyBuilder().store(Store(_parse(Path(self._connector.authorities).read_bytes())))
        subject = x509.IPAddress(ip_address(name)) if urls.is_address(name) else x509.DNSName(name.rstrip("."))
        verifier = policy.build_server_verifier(subject)
        intermediates: list[x509.Certificate] = []
        for url in queue:  # grows as we go
            for issuer in _parse(await self._download(url))[:_MOST_DOWNLOADS]:
                intermediates.append(issuer)
                queue += [each for each in _issuer_urls(issuer) if each not in queue][: _MOST_DOWNLOADS - len(queue)]
            with suppress(VerificationError):
                return bool(verifier.verify(leaf, intermediates))
        return False

    async def _download(self, address: str) -> bytes:
        """Sends no login, and checks the address like that of any other URL that a site names."""
        url = urls.absolute(address, "about:blank")
        with suppress(UrlError):
            for _ in range(_MOST_REDIRECTS + 1):
                if not url or not url.startswith("http://"):
                    break
                response = await self._client.send(Request(url), await self._resolver.route(url), _LARGEST_DOWNLOAD)
                with response.body:
                    if response.status == 200:
                        response.body.seek(0)
                        return response.body.read(_LARGEST_DOWNLOAD)
                url = (location := response.headers.get("location")) and urls.absolute(location, url)
        return b""


def _parse(data: bytes) -> list[x509.Certificate]:
    """PEM, DER or PKCS #7."""
    found: list[x509.Certificate] = []
    with warnings.catch_warnings(action="ignore"):  # about old roots that break today's rules
        for block in _PEM.findall(data):
            with suppress(*_UNREADABLE):
                found.append(x509.load_pem_x509_certificate(block))
        with suppress(*_UNREADABLE):
            found.append(x509.load_der_x509_certificate(data))
        with suppress(*_UNREADABLE):
            found += pkcs7.load_der_pkcs7_certificates(data)
    return found


def _issuer_urls(certificate: x509.Certificate) -> list[str]:
    """Where the issuer's certificate can be downloaded (RFC 5280, 4.2.2.1)."""
    with suppress(x509.ExtensionNotFound, *_UNREADABLE):
        listed = certificate.extensions.get_extension_for_class(x509.AuthorityInformationAccess).value
        wanted = AuthorityInformationAccessOID.CA_ISSUERS
        return [str(each.access_location.value) for each in listed if each.access_method == wanted][:_MOST_DOWNLOADS]
    return []


def _system_authorities() -> Iterator[bytes]:
    folders = filter(None, os.environ.get("SSL_CERT_DIR", "").split(os.pathsep))
    hashed = (file for folder in folders for file in Path(folder).glob("????????.[0-9]"))
    for file in (*map(Path, _BUNDLES), *hashed):
        with suppress(OSError):
            yield file.read_bytes()


def _chromium_authorities() -> Iterator[bytes]:
    for name in _CHROMIUM:
        for condition in _IS_ANCHOR:
            with (
                suppress(sqlite3.Error, RuntimeError),  # there is no such file or column, or no home
                closing(sqlite3.connect(f"{(Path.home() / name).as_uri()}?mode=ro", uri=True)) as database,
            ):
                for (der,) in database.execute(_TRUSTED.format(condition)):
                    yield ssl.DER_cert_to_PEM_cert(der).encode()
