"""A real web server on loopback, for sites written inside a test."""

import asyncio
import inspect
import io
import threading
from contextlib import contextmanager
from mimetypes import guess_type
from typing import NamedTuple

from aiohttp import web
from PIL import Image

HOST, OTHER_HOST = "127.0.0.1", "127.0.0.2"


class Hit(NamedTuple):
    method: str
    host: str
    path: str  # with its query, as it was sent
    headers: dict


class Server:
    """Serves `routes`, which a test may change at any time, under two host names.

    A route is text, bytes or an aiohttp handler. The key "*" answers all other paths.
    In text, {origin} and {other} stand for the two hosts.
    """

    def __init__(self, routes):
        self.routes = dict(routes)
        self.hits = []
        self.scheme, self.port = "http", 0

    @property
    def url(self):
        return f"{self.scheme}://{HOST}:{self.port}"

    @property
    def other(self):
        return f"{self.scheme}://{OTHER_HOST}:{self.port}"

    @property
    def paths(self):
        return [hit.path for hit in self.hits]

    async def answer(self, request):
        self.hits.append(Hit(request.method, request.host, request.raw_path, dict(request.headers)))
        keys = (request.raw_path, request.path_qs, request.path, "*")
        route = next((self.routes[key] for key in keys if key in self.routes), reply("Not found", status=404))
        if isinstance(route, str):
            text = route.replace("{origin}", self.url).replace("{other}", self.other)
            mime = guess_type(request.path.removesuffix(".php"))[0]  # for which Python 3.14 has a type
            return web.Response(text=text, content_type=mime or "text/html")
        if isinstance(route, bytes):
            return web.Response(body=route, content_type=guess_type(request.path)[0] or "application/octet-stream")
        response = route(request)
        return await response if inspect.isawaitable(response) else response


@contextmanager
def serving(routes, tls=None):
    server, loop = Server(routes), asyncio.new_event_loop()

    async def start():
        runner = web.ServerRunner(web.Server(server.answer, handler_cancellation=True), shutdown_timeout=0.05)
        await runner.setup()
        await web.TCPSite(runner, HOST, 0, ssl_context=tls).start()
        server.scheme, server.port = "https" if tls else "http", runner.addresses[0][1]
        await web.TCPSite(runner, OTHER_HOST, server.port, ssl_context=tls).start()
        return runner

    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    runner = asyncio.run_coroutine_threadsafe(start(), loop).result()
    try:
        yield server
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


def reply(body="", mime="text/html", status=200, **headers):
    """Underscores in header names become hyphens."""
    fields = {name.replace("_", "-"): value for name, value in headers.items()} | {"Content-Type": mime}
    return lambda _: web.Response(body=body.encode() if isinstance(body, str) else body, status=status, headers=fields)


def redirect(location, status=302, **headers):
    return reply(status=status, Location=location, **headers)


def slowly(seconds, handler):
    async def answer(request):
        await asyncio.sleep(seconds)
        return handler(request)

    return answer


def html(body="", head="", script=""):
    code = f"<script>{script}</script>" if script else ""
    return f"<!doctype html><html><head><title>Test</title>{head}</head><body>{body}{code}</body></html>"


def links(*targets):
    return html(" ".join(f'<a href="{target}">{target}</a>' for target in targets))


def png(colour, size=(80, 60)):
    data = io.BytesIO()
    Image.new("RGB", size, colour).save(data, "PNG")
    return data.getvalue()
