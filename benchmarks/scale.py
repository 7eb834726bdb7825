"""Time, peak memory and CPU of `kage clone` on a generated site of any size. Linux only.

python benchmarks/scale.py pages 1000 10000
python benchmarks/scale.py pages 10000 100000 -- --render never
python benchmarks/scale.py download 2000
"""

import argparse
import asyncio
import socket
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from tempfile import TemporaryDirectory

import psutil
from aiohttp import web
from servers import running

LINKS_PER_PAGE = 10
WORDS = "<p>" + "Some words to read, as a page would have. " * 40
SCRIPT = "fetch(`/data/${document.title}`).then(r => r.text()).then(text => document.body.append(text))"


def serve(listener: socket.socket, pages: int, megabytes: int) -> None:
    async def page(request: web.Request) -> web.Response:
        number = int(request.match_info.get("number", 0))
        children = range(number * LINKS_PER_PAGE + 1, min((number + 1) * LINKS_PER_PAGE + 1, pages))
        links = "".join(f'<a href="/page/{child}">page {child}</a> ' for child in children)
        links += '<a href="/big.zip">download</a>' if megabytes else ""
        head = f'<title>{number}</title><link rel="stylesheet" href="/site.css">'
        body = f'<a href="/">home</a> {links}{WORDS}<script src="/site.js"></script>'
        return web.Response(text=f"<!doctype html>{head}{body}", content_type="text/html")

    async def download(request: web.Request) -> web.StreamResponse:
        response = web.StreamResponse(headers={"Content-Type": "application/zip"})
        response.content_length = megabytes * 10**6
        await response.prepare(request)
        for _ in range(megabytes):
            await response.write(bytes(10**6))
            await asyncio.sleep(0)
        return response

    def fixed(text: str, mime: str) -> Callable[[web.Request], object]:
        async def answer(_: web.Request) -> web.Response:
            return web.Response(text=text, content_type=mime)

        return answer

    app = web.Application()
    for path, handler in {
        "/": page,
        "/page/{number}": page,
        "/big.zip": download,
        "/data/{number}": fixed("fetched words", "text/plain"),
        "/site.css": fixed("body { font-family: sans-serif }", "text/css"),
        "/site.js": fixed(SCRIPT, "text/javascript"),
    }.items():
        app.router.add_get(path, handler)
    web.run_app(app, sock=listener, print=None, access_log=None)


def measure(url: str, flags: list[str]) -> tuple[float, float, dict[str, float]]:
    """Seconds, the peak PSS of all processes in MB, and the CPU seconds of each kind of process."""
    peak, cpu = 0, {}
    with TemporaryDirectory() as out:
        began = time.monotonic()
        kage = psutil.Popen([sys.executable, "-m", "kage_py", "clone", url, "-q", "-o", out, *flags])
        while kage.poll() is None:
            total = 0
            with suppress(psutil.Error):
                for process in (kage, *kage.children(recursive=True)):
                    total += process.memory_full_info().pss
                    kind = "coordinator" if process is kage else process.name().partition("-")[0]
                    cpu[process.pid] = (kind, sum(process.cpu_times()[:2]))
            peak = max(peak, total)
            with suppress(psutil.TimeoutExpired):
                kage.wait(0.5)
        seconds = time.monotonic() - began
        if kage.wait():
            sys.exit(f"kage exited with {kage.wait()}")
    kinds = sorted({kind for kind, _ in cpu.values()})
    return seconds, peak / 1e6, {kind: sum(used for each, used in cpu.values() if each == kind) for kind in kinds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("work", choices=["pages", "download"])
    parser.add_argument("sizes", type=int, nargs="+", help="numbers of pages, or of megabytes")
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    arguments, flags = parser.parse_args(sys.argv[1:split]), sys.argv[split + 1 :]
    for size in arguments.sizes:
        if arguments.work == "download":
            with running(serve, 1, size) as url:
                seconds, peak, _ = measure(url, ["--max-file-size", "0", "--render", "never", *flags])
            print(f"{size} MB: {seconds:.1f} s, peak {peak:.0f} MB", flush=True)
        else:
            with running(serve, size, 0) as url:
                seconds, peak, cpu = measure(url, flags)
            costs = ", ".join(f"{kind} {1000 * used / size:.1f}" for kind, used in cpu.items())
            print(f"{size} pages: {seconds:.1f} s, {size / seconds:.1f} a second, peak {peak:.0f} MB")
            print(f"  CPU ms a page: {costs}", flush=True)


if __name__ == "__main__":
    main()
