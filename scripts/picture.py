"""Makes docs/run.png: what a real clone of fixtures_site/ prints, beside the copy opened from disk."""

import subprocess
import sys
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

from demo import listen
from playwright.sync_api import sync_playwright

from kage_py.options import Options
from kage_py.render.executables import chosen_browser, system_browser

PICTURE = Path(__file__).resolve().parent.parent / "docs/run.png"
STYLE = """
body { margin: 0; display: flex; height: 100vh; background: #16181d }
pre { flex: 1; margin: 0; padding: 20px; color: #dde; font: 13px/1.5 monospace; white-space: pre-wrap }
iframe { width: 1000px; zoom: .5; height: 200vh; border: 0; background: white }
"""


def clone(folder: Path) -> str:
    with listen() as server:
        Thread(target=server.serve_forever, daemon=True).start()
        arguments = ["clone", f"127.0.0.1:{server.server_port}", "--scroll"]
        command = [sys.executable, "-m", "kage_py", *arguments]
        run = subprocess.run(
            command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=True
        )
        server.shutdown()
    return f"$ kage {' '.join(arguments)}\n{run.stdout.replace(str(folder), '/…')}"


def main() -> None:
    with TemporaryDirectory() as name, sync_playwright() as playwright:
        output = clone(folder := Path(name))
        index = next(folder.glob("127.*/index.html"))
        (sheet := folder / "picture.html").write_text(
            f'<meta charset="utf-8"><style>{STYLE}</style><pre>{escape(output)}</pre><iframe src="{index.as_uri()}">'
            "</iframe>",
            "utf-8",
        )
        browser = playwright.chromium.launch(executable_path=chosen_browser(Options()) or system_browser())
        page = browser.new_page(viewport={"width": 1160, "height": 400})
        page.goto(sheet.as_uri())
        page.screenshot(path=PICTURE)


if __name__ == "__main__":
    main()
