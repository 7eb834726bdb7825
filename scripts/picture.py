"""Makes docs/run.png: what a clone of a real site prints, beside a page of the copy opened from disk.

The site is Flask's manual, which benchmarks/sites.py takes from Debian's package. That needs apt-get.
"""

import runpy
import subprocess
import sys
from functools import partial
from html import escape
from http.server import ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

from demo import QuietHandler
from playwright.sync_api import sync_playwright

from kage_py.options import Options
from kage_py.render.executables import chosen_browser, system_browser

ROOT = Path(__file__).resolve().parent.parent
PAGE = "quickstart.html"
STYLE = """
body { margin: 0; display: flex; height: 100vh; background: #16181d }
pre { flex: 1; margin: 0; padding: 20px; color: #dde; font: 12px/1.5 monospace; white-space: pre-wrap }
iframe { width: 1000px; zoom: .6; height: calc(100vh / .6); border: 0; background: white }
"""


def clone(folder: Path) -> str:
    """Returns the command and what it printed."""
    sites = runpy.run_path(str(ROOT / "benchmarks/sites.py"))
    handler = partial(QuietHandler, directory=str(sites["built"]("sphinx", sites["BUILDERS"]["sphinx"])))
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        arguments = ["clone", f"localhost:{server.server_port}", "--search"]
        command = [sys.executable, "-m", "kage_py", *arguments]
        run = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True, check=True)
        server.shutdown()
    return f"$ kage {' '.join(arguments)}\n{run.stdout.replace(str(folder), '/…')}"


def main() -> None:
    with TemporaryDirectory() as name, sync_playwright() as playwright:
        output = clone(folder := Path(name))
        shown = next(folder.glob(f"localhost*/{PAGE}"))
        (sheet := folder / "picture.html").write_text(
            f'<meta charset="utf-8"><style>{STYLE}</style><pre>{escape(output)}</pre><iframe src="{shown.as_uri()}">'
            "</iframe>",
            "utf-8",
        )
        browser = playwright.chromium.launch(executable_path=chosen_browser(Options()) or system_browser())
        page = browser.new_page(viewport={"width": 1280, "height": 380})
        page.goto(sheet.as_uri())
        page.screenshot(path=ROOT / "docs/run.png")


if __name__ == "__main__":
    main()
