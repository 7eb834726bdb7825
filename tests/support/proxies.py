"""A real proxy on loopback that speaks HTTP and SOCKS5. It sends every connection to loopback, whatever the name."""

import re
import select
import socket
import socketserver
import threading
from base64 import b64encode
from contextlib import contextmanager, suppress

from tests.support.server import HOST

USER, PASSWORD = b"ann", b"p@ss/7Word"
LOGIN = "ann:p%40ss%2F7Word"


class _Handler(socketserver.StreamRequestHandler):
    rbufsize = 0

    def handle(self):
        with suppress(OSError):
            first = self.rfile.read(1)
            (self.socks if first == b"\5" else self.http)(first)

    def counted(self):
        return self.rfile.read(self.rfile.read(1)[0])

    def socks(self, _):
        self.counted()
        self.wfile.write(b"\5\2")
        if not self.rfile.read(1) or (self.counted(), self.counted()) != (USER, PASSWORD):
            return self.wfile.write(b"\1\1")
        self.wfile.write(b"\1\0")
        name = self.counted().decode() if self.rfile.read(4)[3] == 3 else socket.inet_ntoa(self.rfile.read(4))
        return self.relay(name, int.from_bytes(self.rfile.read(2)), b"\5\0\0\1" + bytes(6), b"")

    def http(self, head):
        while (line := self.rfile.readline()).strip():
            head += line
        if b"Proxy-Authorization: Basic " + b64encode(USER + b":" + PASSWORD) not in head:
            return self.wfile.write(b"HTTP/1.1 407 Login\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
        name, port = re.match(rb"\w+ (?:http://)?([^:]+):(\d+)", head).groups()
        if head.startswith(b"CONNECT"):
            return self.relay(name.decode(), int(port), b"HTTP/1.1 200 OK\r\n\r\n", b"")
        request = re.sub(rb"http://[^/]+", b"", head, count=1) + b"Connection: close\r\n\r\n"
        return self.relay(name.decode(), int(port), b"", request)

    def relay(self, name, port, answer, request):
        self.server.targets.append((name, port))
        with socket.create_connection((HOST, port)) as remote:
            self.wfile.write(answer)
            remote.sendall(request)
            ends = {remote: self.connection, self.connection: remote}
            while data := (ready := select.select(ends, [], [])[0][0]).recv(2**16):
                ends[ready].sendall(data)


@contextmanager
def proxying():
    with socketserver.ThreadingTCPServer((HOST, 0), _Handler) as server:
        server.daemon_threads, server.targets = True, []
        server.address = f"{HOST}:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
