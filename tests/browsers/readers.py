"""The system's Firefox and WebKitGTK, driven as a reader would. Playwright drives only its own patched builds."""

import io
import socket
import time
from abc import ABC, abstractmethod
from base64 import b64decode
from shutil import which

from marionette_driver.errors import MarionetteException
from marionette_driver.marionette import Marionette
from PIL import Image
from selenium import webdriver
from selenium.common import WebDriverException
from selenium.webdriver.remote.command import Command
from urllib3.exceptions import ReadTimeoutError

from tests.support.viewer import VISIBLE_TEXT

PATIENCE = 15  # seconds
WIDTH, HEIGHT = 900, 500

# The first visible element with this text or that this selector matches, in the page, its shadow roots or its frames.
_FIND = """const find = (wanted, root = document) => {
  for (const each of root.querySelectorAll('*')) {
    const own = [...each.childNodes].filter(node => node.nodeType == 3).map(node => node.data).join('').trim();
    const fits = wanted.startsWith('css=') ? each.matches(wanted.slice(4)) : own == wanted;
    if (fits && each.checkVisibility()) return each;
    const inner = each.shadowRoot ?? each.contentDocument, found = inner && find(wanted, inner);
    if (found) return found;
  }
};
const centre = element => {
  const box = element.getClientRects()[0], frame = element.ownerDocument.defaultView.frameElement;
  const {x, y} = frame?.getBoundingClientRect() ?? {x: 0, y: 0};
  return [Math.round(x + box.x + box.width / 2), Math.round(y + box.y + box.height / 2)];
};
const isInView = element => centre(element)[1] >= 0 && centre(element)[1] < innerHeight;
"""


def eventually(look, holds=bool):
    """What `look()` gives as soon as it `holds`, or when patience runs out. A page that is changing may raise."""
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        try:
            if holds(seen := look()):
                return seen
        except (WebDriverException, MarionetteException, ReadTimeoutError):
            pass
        time.sleep(0.05)
    return look()


def settled(look):
    """What `look()` gives twice running."""
    seen = [object()]
    return eventually(look, lambda new: seen.append(new) or seen[-2] == new)


class Reader(ABC):
    name: str

    @abstractmethod
    def run(self, script, *arguments): ...

    @abstractmethod
    def _navigate(self, url): ...

    @abstractmethod
    def _perform(self, source): ...

    @abstractmethod
    def _screenshot(self): ...

    def open(self, url):
        self._navigate("about:blank")
        self._navigate(url)
        assert eventually(
            lambda: self.value("document.readyState == 'complete' && !document.querySelector('[data-member]')")
        )

    def value(self, expression, *arguments):
        return self.run(f"{_FIND} return {expression}", *arguments)

    def text(self):
        return self.run(f"return ({VISIBLE_TEXT})()")

    def picture(self):
        self.run("for (const each of document.getAnimations()) try { each.finish() } catch { each.cancel() }")
        return Image.open(io.BytesIO(b64decode(self._screenshot()))).convert("RGB")

    def sees(self, wanted):
        return eventually(lambda: self.value("Boolean(find(arguments[0]) && isInView(find(arguments[0])))", wanted))

    def point_at(self, wanted, *then):
        assert eventually(lambda: self.value("Boolean(find(arguments[0]))", wanted)), f"there is no {wanted}"
        self.value("isInView(find(arguments[0])) || find(arguments[0]).scrollIntoView({block: 'center'})", wanted)
        x, y = settled(lambda: self.value("centre(find(arguments[0]))", wanted))
        moves = [{"type": "pointerMove", "x": x, "y": y, "duration": 0}, *then]
        self._perform({"type": "pointer", "id": "mouse", "parameters": {"pointerType": "mouse"}, "actions": moves})

    def click(self, wanted):
        self.point_at(wanted, {"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0})

    def type(self, keys):
        strokes = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        self._perform({"type": "key", "id": "keyboard", "actions": strokes})

    def back(self):
        self.run("history.back()")

    def _fit_window(self, resize):
        resize(WIDTH, HEIGHT + 200)
        width, height = settled(lambda: self.value("[innerWidth, innerHeight]"))
        resize(2 * WIDTH - width, 2 * HEIGHT + 200 - height)


class Firefox(Reader):
    """Debian has no geckodriver, so this speaks Marionette, which geckodriver only translates to."""

    name = "firefox"

    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.downloads = folder
        preferences = {"browser.download.folderList": 2, "browser.download.dir": str(folder)}
        program = which("firefox-esr") or which("firefox")
        log = str(folder / "gecko.log")
        self._driver = Marionette(port=port, bin=program, headless=True, gecko_log=log, prefs=preferences)
        self._driver.start_session()
        self._fit_window(lambda width, height: self._driver.set_window_rect(width=width, height=height))

    def run(self, script, *arguments):
        return self._driver.execute_script(script, arguments, sandbox=None)

    def _navigate(self, url):
        self._driver.navigate(url)

    def _perform(self, source):
        self._driver.actions.perform([source])

    def _screenshot(self):
        return self._driver.screenshot(full=False)

    def close(self):
        self._driver.cleanup()


class WebKit(Reader):
    """Safari's engine. It needs a display."""

    name = "webkit"

    def __init__(self, folder):
        options = webdriver.WebKitGTKOptions()
        options.overlay_scrollbars_enabled = False  # they fade, and so differ from one picture to the next
        service = webdriver.WebKitGTKService(log_output=str(folder / "webkit.log"))
        self._driver = webdriver.WebKitGTK(options, service)
        # The driver never answers for a script whose page went into the back-forward cache.
        self._driver.command_executor.client_config.timeout = PATIENCE
        self._fit_window(self._driver.set_window_size)

    def run(self, script, *arguments):
        return self._driver.execute_script(script, *arguments)

    def _navigate(self, url):
        self._driver.get(url)

    def _perform(self, source):
        self._driver.execute(Command.W3C_ACTIONS, {"actions": [source]})

    def _screenshot(self):
        return self._driver.get_screenshot_as_base64()

    def close(self):
        self._driver.quit()
