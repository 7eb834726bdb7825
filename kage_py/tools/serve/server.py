"""What the servers of folders and of ZIM files share."""

import ipaddress
import re
import socket
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from kage_py.errors import KageError, UsageError

_LONGEST_RANGE = 2**22


class Handler(BaseHTTPRequestHandler):
    def is_for_us(self) -> bool:
        """On loopback, a request under any other name is a web page reaching in through its own DNS."""
        name = re.sub(r":\d+$", "", self.headers.get("Host", "localhost")).lower()
        is_local = re.fullmatch(r"(.+\.)?localhost|[\d.]+|\[.*\]", name)
        return bool(is_local) or not ipaddress.ip_address(self.connection.getsockname()[0]).is_loopback

    def wanted_part(self, size: int) -> range | None:
        """Video cannot be sought without ranges."""
        wanted = re.fullmatch(r"bytes=(\d{1,15})-(\d{0,15})", self.headers.get("Range", ""))
        if not wanted or (first := int(wanted[1])) >= size:
            return None
        return range(first, min(max(int(wanted[2] or size), first) + 1, first + _LONGEST_RANGE, size))

    def begin(self, mime: str, size: int, part: range | None) -> None:
        self.send_response(HTTPStatus.PARTIAL_CONTENT if part else HTTPStatus.OK)
        self.send_header("Content-Type", mime)
        self.send_header("Content-Length", str(len(part) if part else size))
        if part:
            self.send_header("Content-Range", f"bytes {part[0]}-{part[-1]}/{size}")
        self.end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        pass


class _Server(ThreadingHTTPServer):
    def handle_error(self, request: Any, client_address: Any) -> None:
        pass  # browsers hang up all the time


class _Server6(_Server):
    address_family = socket.AF_INET6


def listen(address: str, handler: Callable[..., Handler]) -> ThreadingHTTPServer:
    match = re.fullmatch(r"(?:\[?(.*?)\]?:)?(\d{1,5})", address.strip())
    if not match or int(match[2]) > 65535:
        raise UsageError(f"--addr: {address!r} is not HOST:PORT, such as 127.0.0.1:8800")
    host = match[1] or "127.0.0.1"
    try:
        return (_Server6 if ":" in host else _Server)((host, int(match[2])), handler)
    except (OSError, TypeError) as error:
        raise KageError(f"cannot listen on {address}: {getattr(error, 'strerror', error)}") from None
