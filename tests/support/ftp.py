"""A real FTP server on loopback."""

import threading
from contextlib import contextmanager
from types import SimpleNamespace

from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.handlers import FTPHandler
from pyftpdlib.ioloop import IOLoop
from pyftpdlib.servers import FTPServer

from tests.support.server import HOST

FILES = {"a.txt": b"one\r\ntwo\n", "sub/b <i>#é%.bin": bytes(range(256)) * 300, "sub/deep/empty.dat": b""}


@contextmanager
def serving_ftp(root, anonymous=True, base=FTPHandler, **settings):
    for name, data in FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(data)
    users, seen = DummyAuthorizer(), SimpleNamespace(connections=0, hung_up=threading.Event())
    users.add_anonymous(str(root)) if anonymous else users.add_user("ann", "hunter2", str(root))
    hooks = {
        "on_connect": lambda _: setattr(seen, "connections", seen.connections + 1),
        "on_disconnect": lambda _: seen.hung_up.set(),
    }
    handler = type("Handler", (base,), {"authorizer": users, "auth_failed_timeout": 0.001, **hooks, **settings})
    server, stop = FTPServer((HOST, 0), handler, ioloop=IOLoop()), threading.Event()

    def run():
        while not stop.is_set():
            server.ioloop.loop(0.01, blocking=False)
        server.close_all()

    seen.port, seen.url = server.address[1], f"ftp://{HOST}:{server.address[1]}"
    (thread := threading.Thread(target=run, daemon=True)).start()
    try:
        yield seen
    finally:
        stop.set()
        thread.join()


def without(*commands):
    return {"proto_cmds": {name: each for name, each in FTPHandler.proto_cmds.items() if name not in commands}}
