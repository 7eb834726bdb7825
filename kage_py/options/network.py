"""How to reach the site, and how fast to ask it."""

import ipaddress
import os
import re
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import unquote

from kage_py.options.declare import deadline, local_path, one_line, option, pick, text_file, whole
from kage_py.options.logins import LoginOptions, Password
from kage_py.quantities import parse_duration, parse_size


class Pin(NamedTuple):
    """Connect to `address` for `host` and `port`, whatever DNS says."""

    host: str
    port: int
    address: str


def _pin(value: object) -> Pin:
    try:
        host, port, address = one_line(value).split(":", 2)
        return Pin(one_line(host).lower(), whole(1, 65535)(port), str(ipaddress.ip_address(address.strip("[]"))))
    except ValueError:
        raise ValueError(f"{value!r} is not HOST:PORT:ADDRESS, such as example.com:443:127.0.0.1") from None


@dataclass(frozen=True)
class Proxy:
    server: str
    login: Password | None = None


def parse_proxy(value: object) -> Proxy:
    if isinstance(value, Proxy):
        return value
    parts = (
        r"(?:(https?|socks(?:4a?|5h?)?)://|(?!\w+://))(?:([^:]*)(?::(.*))?@)?([\w.-]+|\[[\da-f:]+\])(?::(\d{1,5}))?/?"
    )
    if not (match := re.fullmatch(parts, str(value).strip(), re.IGNORECASE)) or int(match[5] or 0) > 65535:
        raise ValueError("give [SCHEME://][USER:PASSWORD@]HOST[:PORT], with http, https, socks5, socks5h or socks4")
    scheme, user, password, host, port = match.groups("")
    scheme = {"": "http", "socks": "socks5"}.get(scheme.lower(), scheme.lower())
    server = f"{scheme}://{host}:{port or (443 if scheme == 'https' else 1080)}"
    return Proxy(server, Password(unquote(user), unquote(password)) if user else None)


@dataclass(frozen=True)
class Certificates:
    pem: str = field(repr=False)


def _certificates(value: Certificates | str | os.PathLike[str]) -> Certificates:
    import ssl  # slow, and seldom needed

    if isinstance(value, Certificates):
        return value
    data = path.read_bytes() if (path := local_path(value)).is_file() else b""
    text = ssl.DER_cert_to_PEM_cert(data) if data.startswith(b"\x30\x82") else text_file(value)
    pem = "\n".join(
        re.findall(r"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----", re.sub(r"\s*\n\s*", "\n", text))
    )
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=pem)
    except (ValueError, TypeError, ssl.SSLError):
        raise ValueError(f"{str(value)!r} holds no certificate in PEM or DER form") from None
    return Certificates(pem + "\n")


def _languages(value: object) -> str:
    """An Accept-Language value, weighted as a browser would unless it has weights."""
    listed = re.sub(r"\s|\.utf-?8", "", one_line(value), flags=re.IGNORECASE).replace("_", "-")
    tag, weight = r"[a-zA-Z]{2,3}(-[a-zA-Z\d]{2,8})*", r"(;q=[01](\.\d{1,3})?)?"
    if not re.fullmatch(rf"{tag}{weight}(,({tag}|\*){weight})*", listed):
        raise ValueError(f"{value!r} is not a language such as de, pt-BR or fr,en")
    if ";" in listed:
        return listed
    first, *rest = listed.split(",")
    tags = dict.fromkeys([first, *(rest or [first.partition("-")[0]])])
    return ",".join(f"{each};q=0.{max(10 - rank, 1)}" if rank else each for rank, each in enumerate(tags))


@dataclass(frozen=True)
class NetworkOptions(LoginOptions):
    timeout: float = option("Longest wait for a server that sends nothing.", "30s", deadline, "DURATION")
    retries: int = option("Further attempts after a network error or a 5xx answer.", 3, whole(0, 100), "N")
    outage_wait: float = option(
        "Longest wait for a site that stops answering during the run; 0 does not wait.",
        "2m",
        parse_duration,
        "DURATION",
    )
    crawl_delay: float | None = option(
        "Pause between pages of one host, in place of the Crawl-delay in robots.txt.", None, parse_duration, "DURATION"
    )
    user_agent: str | None = option("The User-Agent header to send.", None, one_line, "TEXT", shapes_crawl=True)
    resolve: tuple[Pin, ...] = option("Connect to this address for a host and port.", (), _pin, "HOST:PORT:ADDRESS")
    allow_private: bool = option("Let a public site load from loopback and private addresses.")
    proxy: Proxy | None = option(
        "Connect through this HTTP or SOCKS proxy, in place of https_proxy and the like.", None, parse_proxy, "URL"
    )
    cacert: Certificates | None = option("Also trust the authorities in this file.", None, _certificates, "FILE")
    insecure: bool = option("Accept any TLS certificate.")
    language: str | None = option(
        "Ask for the site in this language, such as de or fr,en.", None, _languages, "TAGS", shapes_crawl=True
    )

    @property
    def accept_language(self) -> str:
        return self.language or "en-US,en;q=0.9"

    @property
    def locale(self) -> str | None:
        return self.language and re.split("[,;]", self.language)[0]


def _frequency(value: object) -> float:
    if not str(value).strip().replace(".", "", 1).isdecimal():
        raise ValueError(f"{value!r} is not a number such as 5 or 0.5")
    return float(str(value))


@dataclass(frozen=True)
class FlowOptions:
    connections: int = option("Most requests at once to one host; a weak one gets fewer.", 8, whole(1, 256), "N")
    max_requests: float = option("Most requests a second; 0 is unlimited.", 0, _frequency, "N")
    max_rate: int = option("Most bytes a second, on average over all transfers; 0 is unlimited.", 0, parse_size, "SIZE")
    min_rate: int = option("Give up a transfer with fewer bytes a second for all of --timeout.", 30, parse_size, "SIZE")
    abandon_host: str = pick(
        "Ask a host for nothing more once it has timed out, or fallen below --min-rate.",
        *("never", "timeout", "slow", "both"),
    )
    http10: bool = option("Speak HTTP/1.0.")
    ignore_cookies: bool = option("Do not send back the cookies that servers set.")
