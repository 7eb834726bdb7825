"""Real browser servers on loopback."""

import json
import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from typing import NamedTuple

from playwright.sync_api import sync_playwright

from kage_py.options import Options
from kage_py.render.executables import chosen_browser, system_browser


class BrowserServer(NamedTuple):
    endpoint: str
    pid: int

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)


def executable():
    if found := chosen_browser(Options()) or system_browser():
        return found
    with sync_playwright() as playwright:
        return playwright.chromium.executable_path


@contextmanager
def _server(command):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, start_new_session=True, **pipes) as process:
        endpoint = next(match[0] for line in process.stdout if (match := re.search(r"ws://\S+", line)))
        server = BrowserServer(endpoint, process.pid)
        try:
            yield server
        finally:
            server.kill()


def cdp_server(folder, url="about:blank"):
    flags = ["--headless", "--no-sandbox", "--disable-background-networking", "--remote-debugging-port=0"]
    return _server([executable(), *flags, f"--user-data-dir={folder}", url])


def playwright_server(folder):
    folder.mkdir(exist_ok=True)
    (config := folder / "server.json").write_text(json.dumps({"executablePath": executable(), "host": "127.0.0.1"}))
    return _server([sys.executable, "-m", "playwright", "launch-server", "--browser", "chromium", "--config", config])
