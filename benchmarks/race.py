"""Races `kage clone` against other tools, on sites that are built from packages and served on loopback.

python benchmarks/race.py --build        # needs apt-get, npm and the package registries
python benchmarks/race.py                # every site, three runs each; needs wget and httrack
python benchmarks/race.py docsify react --runs 1 --latency 300

The sites name a few outside hosts. On Linux, keep the race off the network with
unshare --map-root-user --net sh -c 'ip link set lo up && python benchmarks/race.py'
"""

import argparse
import asyncio
import json
import socket
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from aiohttp import web
from servers import running
from sites import BUILDERS, built, pip

from kage_py.render.executables import system_browsers

WITHOUT_BROWSER = ("django",)
PEERS = Path(__file__).with_name("peers.py")
INCOMPLETE = {3, 4, 8}  # kage's and wget's exit codes for a dead link or an outside host


def serve(listener: socket.socket, root: Path, latency: float) -> None:
    async def answer(request: web.Request) -> web.StreamResponse:
        await asyncio.sleep(latency)
        path = root / request.path.lstrip("/")
        path = path / "index.html" if path.is_dir() else path
        return web.FileResponse(path) if path.is_file() and ".." not in path.parts else web.Response(status=404)

    app = web.Application()
    app.router.add_get("/{path:.*}", answer)
    web.run_app(app, sock=listener, print=None, access_log=None)


def seconds_of(*command: str | Path, given: str = "") -> float:
    began = time.monotonic()
    done = subprocess.run(command, input=given, text=True, capture_output=True, check=False)
    if done.returncode and done.returncode not in INCOMPLETE:
        sys.exit(f"{command[0]} exited with {done.returncode}:\n{done.stderr[-1000:]}")
    return time.monotonic() - began


def kage(url: str, out: Path, *flags: str) -> float:
    return seconds_of(sys.executable, "-m", "kage_py", "clone", url, "--quiet", "--out", out, *flags)


def saved_pages(out: Path) -> list[str]:
    [manifest] = out.glob("*/_kage/manifest.json")
    return [each["url"] for each in json.loads(manifest.read_text())["files"] if each["kind"] == "page"]


def peers_python() -> Path:
    return built("peers", lambda folder: pip(folder, "crawlee[playwright]")) / "python"


def race_browsers(url: str, out: Path) -> dict[str, float]:
    """The peers are handed the pages that kage found, and save nothing."""
    times = {"kage": kage(url, out / "kage"), "update": kage(url, out / "kage")}
    times["--no-interact"] = kage(url, out / "plain", "--no-interact")
    for peer in ("crawlee", "fixed-wait"):
        pages = "\n".join(saved_pages(out / "kage"))
        times[peer] = seconds_of(peers_python(), PEERS, peer, next(iter(system_browsers())), given=pages)
    return times


def race_downloaders(url: str, out: Path) -> dict[str, float]:
    unthrottled = ("--max-rate=0", "--connection-per-second=0", "--disable-security-limits")
    return {
        "kage --render never": kage(url, out / "kage", "--render", "never"),
        "update": kage(url, out / "kage", "--render", "never"),
        "wget": seconds_of("wget", "--mirror", "--page-requisites", "--convert-links", "-E", "-P", out / "wget", url),
        "httrack": seconds_of("httrack", url, "--path", out / "httrack", "--quiet", *unthrottled),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sites", nargs="*", metavar="SITE", help=f"of {', '.join(BUILDERS)}")
    parser.add_argument("--build", action="store_true", help="only build the sites and install the peers")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--latency", type=float, default=20, help="milliseconds added to every answer")
    arguments = parser.parse_args()
    if unknown := set(arguments.sites) - BUILDERS.keys():
        parser.error(f"no such site: {', '.join(unknown)}")
    roots = {name: built(name, BUILDERS[name]) for name in arguments.sites or BUILDERS}
    peers_python()
    for name, root in {} if arguments.build else roots.items():
        race, runs = race_downloaders if name in WITHOUT_BROWSER else race_browsers, []
        with running(serve, root, arguments.latency / 1000) as url:
            for _ in range(arguments.runs):
                with TemporaryDirectory() as out:
                    runs.append(race(url, Path(out)))
                    pages = len(saved_pages(Path(out, "kage")))
        medians = ", ".join(f"{tool} {median(run[tool] for run in runs):.1f} s" for tool in runs[0])
        print(f"{name}, {pages} pages: {medians}", flush=True)


if __name__ == "__main__":
    main()
