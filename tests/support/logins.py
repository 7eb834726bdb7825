"""Shorthand for the login tests."""

import json
import sqlite3
from contextlib import closing

from aiohttp import web

from tests.support.server import HOST

SESSION = "k3J9xQ2mZp7Lw4Rt8Vb1"


def cookie_line(name="sid", value=SESSION, domain=HOST, wide="FALSE", path="/", secure="FALSE", expires="0"):
    return "\t".join((domain, wide, path, secure, expires, name, value))


def cookie_file(folder, *lines):
    (file := folder / "cookies.txt").write_text("\n".join(("# Netscape HTTP Cookie File", *lines, "")))
    return file


def pins(server, *names):
    return [f"{name}:{server.port}:{HOST}" for name in names]


def sent(server, header):
    """The values of a header, by the name of the host that got them."""
    found = {}
    for hit in server.hits:
        found.setdefault(hit.host.partition(":")[0], set()).add(hit.headers.get(header))
    return found


def query(mirror, sql):
    with closing(sqlite3.connect(mirror.folder.parent / ".kage" / mirror.folder.name / "store.sqlite")) as database:
        return database.execute(sql).fetchall()


def is_private(mirror):
    return any(json.loads(value) for (value,) in query(mirror, "SELECT value FROM facts WHERE name = 'private'"))


async def echo_socket(request):
    await (socket := web.WebSocketResponse()).prepare(request)
    async for message in socket:
        await socket.send_str(f"heard {message.data}")
    return socket


def socket_script(origin="location.origin"):
    return (
        f"{{const s = new WebSocket({origin}.replace('http', 'ws') + '/ws'); s.onopen = () => s.send('hello');"
        "s.onmessage = e => { document.body.append(e.data); s.close() }}"
    )
