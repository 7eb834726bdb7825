"""Kills `kage clone` with SIGKILL at random moments, runs it again, and checks the outcome. Linux only.

python benchmarks/kills.py 30
python benchmarks/kills.py 10 --update --seed 7

The mirror must equal an undisturbed one, no finished page may be requested again, and no process may be left.
Start-up and the writing of the tree are too brief to be hit often by chance, so each gets a quarter of the kills.
"""

import argparse
import ctypes
import random
import shutil
import sqlite3
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

PAGES = 40
PR_SET_CHILD_SUBREAPER = 36
SCRIPT = "fetch(`/data/${document.title}`).then(r => r.text()).then(text => document.body.append(text))"
TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml", "csv": "text/csv"}


def edition(number: int) -> dict[str, str]:
    """A tree of pages, some scripted, some behind redirects. Each edition rewrites a third and drops the last two."""
    count = PAGES - 2 * number
    files = {"/site.css": "body { background: url(/0.svg) }", "/site.js": SCRIPT, "/table.csv": f"edition,{number}"}
    for n in range(count):
        words = f"Page {n}, edition {0 if n % 3 else number}"
        children = range(3 * n + 1, min(3 * n + 4, count))
        links = "".join(f'<a href="/{"page" if child % 4 else "moved"}/{child}">{child}</a>' for child in children)
        script = "" if n % 6 else '<script src="/site.js"></script>'
        files[f"/page/{n}" if n else "/"] = (
            f'<!doctype html><meta charset="utf-8"><title>{n}</title><link rel="stylesheet" href="/site.css">'
            f'<p>{words}</p><img src="/{n}.svg"><a href="/table.csv">table</a>{links}{script}'
        )
        files[f"/data/{n}"] = f"Fetched: {words}"
        files[f"/{n}.svg"] = f'<svg xmlns="http://www.w3.org/2000/svg"><text>{words}</text></svg>'
    return files


class Site(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = edition(0)
        self.requested: list[str] = []

    def handle_error(self, *_: object) -> None:
        """A killed client drops its connections."""


class Handler(BaseHTTPRequestHandler):
    server: Site

    def do_GET(self) -> None:
        self.server.requested.append(self.server.url + self.path)
        body, target = self.server.files.get(self.path, "").encode(), self.path.replace("/moved/", "/page/")
        self.send_response(200 if body else 404 if target == self.path else 301)
        self.send_header("Location", target)
        self.send_header("Content-Type", TYPES.get(self.path.rpartition(".")[2], "text/html"))
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


def start(site: Site, out: Path) -> subprocess.Popen[bytes]:
    site.requested = []
    return subprocess.Popen([sys.executable, "-m", "kage_py", "clone", site.url, "-q", "-o", out])


def mirror(out: Path) -> dict[Path, bytes]:
    return {path.relative_to(out): path.read_bytes() for path in out.glob("127*/**/*") if path.is_file()}


def finished(out: Path, crawl: int) -> set[str]:
    """The pages that this crawl has saved, unless it ended. Read from a copy, since reading would repair the log."""
    with TemporaryDirectory() as folder:
        for path in out.glob(".kage/*/*.sqlite*"):
            shutil.copy(path, folder)
        for path in sorted(Path(folder).glob("*.sqlite"), reverse=True):
            with closing(sqlite3.connect(path)) as database, suppress(sqlite3.OperationalError):  # no tables yet
                facts = dict(database.execute("SELECT name, value FROM facts"))
                if facts.get("crawl") == str(crawl):
                    saved = database.execute("SELECT key FROM frontier WHERE state = 'saved'")
                    return set() if facts["ended"] == "true" else {key for (key,) in saved}
    return set()


def survivors() -> list[str]:
    """Orphans become our children, so none can hide. They get ten seconds to end."""
    _, alive = psutil.wait_procs(psutil.Process().children(recursive=True), timeout=10)
    names = [process.name() for process in alive]
    for process in alive:
        process.kill()
    return names


def kill(site: Site, out: Path, delay: float, in_tree: bool) -> str:
    """Returns the stage that the run had reached."""
    process = start(site, out)
    while in_tree and process.poll() is None and not any(out.glob(".kage/*/spool/generated")):
        time.sleep(0.002)
    time.sleep(delay)
    process.kill()
    if process.wait() >= 0:
        return "too late"
    return "tree" if any(out.glob(".kage/*/spool/manifest")) else "crawl or after" if site.requested else "start-up"


def faults(site: Site, out: Path, saved: set[str], expected: dict[Path, bytes]) -> list[str]:
    found = [f"{name} outlived the kill" for name in survivors()]
    if code := start(site, out).wait():
        found.append(f"exit code {code}")
    found += [f"{name} outlived the run" for name in survivors()]
    found += [f"{url} was requested again" for url in sorted(saved.intersection(site.requested))]
    found += [f"{path} was taken for the user's edit" for path in out.glob(".kage/*/edited/*")]
    return found + [f"{path} differs" for path in sorted(dict(mirror(out).items() ^ expected.items()))]


def undisturbed(site: Site, out: Path) -> float:
    began = time.monotonic()
    if start(site, out).wait() or b"Fetched" not in next(out.glob("127*/index.html")).read_bytes():
        sys.exit("the undisturbed clone failed")
    return time.monotonic() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kills", type=int)
    parser.add_argument("--update", action="store_true", help="kill updates, not first clones")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    chance, stages, failed = random.Random(arguments.seed), Counter[str](), 0
    with Site() as site, TemporaryDirectory() as folder:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        (before := Path(folder, "before")).mkdir()
        if arguments.update:
            undisturbed(site, before)
            site.files = edition(1)
        seconds = undisturbed(site, whole := shutil.copytree(before, Path(folder, "whole")))
        while (kills := stages.total() - stages["too late"]) < arguments.kills:
            out = shutil.copytree(before, Path(folder, str(stages.total())))
            span, in_tree = [(seconds / 4, False), (seconds, False), (0.15, True), (seconds, False)][kills % 4]
            delay = chance.uniform(0, span)
            stages[stage := kill(site, out, delay, in_tree)] += 1
            if stages["too late"] > 3 * arguments.kills + 10:
                sys.exit("the kills keep coming too late: has the sign that the mirror is being written changed?")
            if stage != "too late":
                saved = finished(out, crawl=1 + arguments.update)
                failed += bool(found := faults(site, out, saved, mirror(whole)))
                print(f"{delay:5.2f} s, {stage}, {len(saved)} saved: {'; '.join(found) or 'right'}", flush=True)
    print(f"{failed} of {arguments.kills} went wrong; {dict(stages)}")
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
