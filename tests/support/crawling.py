"""Shorthand for the crawl tests."""

import asyncio
import os
import subprocess
import sys
import threading
from contextlib import contextmanager

from aiohttp import web
from selectolax.lexbor import LexborHTMLParser

from tests.support.server import links


def hrefs(mirror, address):
    return [anchor.attributes.get("href") for anchor in LexborHTMLParser(mirror.text(address)).css("a")]


def reasons(problems):
    return {"/" + problem.url.split("/", 3)[3]: problem.reason for problem in problems}


def chain(length):
    """/ links to /1, which links to /2, and so on."""
    paths = ["/", *(f"/{number}" for number in range(1, length))]
    return {path: links(*paths[number + 1 : number + 2]) for number, path in enumerate(paths)}


def drop(request):
    request.transport.abort()
    raise asyncio.CancelledError


class Hang:
    """A route that never answers, and tells when it is asked."""

    def __init__(self):
        self.reached = threading.Event()

    async def __call__(self, _):
        self.reached.set()
        await asyncio.Event().wait()


@contextmanager
def running(*arguments, **settings):
    """The command in a process group of its own, as a shell starts it."""
    command = [sys.executable, "-m", "kage_py", *map(str, arguments)]
    settings = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | settings
    with subprocess.Popen(command, start_new_session=True, **settings) as process:
        try:
            yield process
        finally:
            process.kill()


def signalled(number, hang, *arguments):
    """Run the command until it reaches `hang`, then signal its whole group, as a terminal does."""
    with running(*arguments) as process:
        assert hang.reached.wait(60)
        os.killpg(process.pid, number)
        out, err = process.communicate(timeout=60)
    return subprocess.CompletedProcess(arguments, process.returncode, out, err)


def unsized(data):
    async def answer(request):
        response = web.StreamResponse(headers={"Content-Type": "application/zip"})
        await response.prepare(request)
        await response.write(data)
        return response

    return answer
