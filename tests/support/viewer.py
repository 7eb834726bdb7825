"""A browser that reads a copy as a person would, independent of kage's own."""

import io
from contextlib import contextmanager
from dataclasses import dataclass, field

from PIL import Image, ImageChops
from playwright.sync_api import Page

VISIBLE_TEXT = """() => {
  const words = [];
  const visit = (node) => {
    const parent = node.parentElement ?? node.parentNode?.host;
    if (node.nodeType === 3 && parent) {
      const range = new Range();
      range.selectNodeContents(node);
      const isShown = parent.checkVisibility({opacityProperty: true, visibilityProperty: true})
        || getComputedStyle(parent).display === 'contents';
      if (isShown && range.getClientRects().length) words.push(node.data);
    }
    [...(node.shadowRoot?.childNodes ?? []), ...node.childNodes].forEach(visit);
  };
  visit(document.documentElement);
  return words.join(' ').replace(/\\s+/g, ' ').trim();
}"""


@dataclass
class View:
    page: Page
    outside: list = field(default_factory=list)  # requests that tried to leave
    missing: list = field(default_factory=list)  # requests that failed
    blocked: list = field(default_factory=list)  # what only the Content-Security-Policy stopped

    @property
    def text(self):
        frames = [frame for frame in self.page.frames if not frame.parent_frame or frame.frame_element().is_visible()]
        return " ".join(frame.evaluate(VISIBLE_TEXT) for frame in frames).strip()

    def picture(self):
        return Image.open(io.BytesIO(self.page.screenshot(full_page=True, animations="disabled"))).convert("RGB")


@contextmanager
def viewing(browser, url, allowed=("file:",), **settings):
    """Open `url`, refusing every request that does not start with one of `allowed`."""
    context = browser.new_context(**({"viewport": {"width": 1280, "height": 800}} | settings))
    view = View(context.new_page())

    def guard(route):
        if route.request.url.startswith(allowed):
            return route.continue_()
        view.outside.append(route.request.url)
        return route.abort()

    context.route("**/*", guard)
    view.page.on("requestfailed", lambda r: r.failure == "net::ERR_ABORTED" or view.missing.append(r.url))
    view.page.on("response", lambda response: response.status >= 400 and view.missing.append(response.url))
    view.page.on("console", lambda line: "Content Security Policy" in line.text and view.blocked.append(line.text))
    try:
        view.page.goto(url)
        yield view
    finally:
        context.close()


def differing_pixels(first, second):
    if first.size != second.size:
        return max(first.width * first.height, second.width * second.height)
    red, green, blue = ImageChops.difference(first, second).split()
    return sum(ImageChops.lighter(ImageChops.lighter(red, green), blue).histogram()[32:])


@contextmanager
def reading_sealed(browser, mirror, path, **settings):
    """Open a page of a mirror. Whatever is done there must load nothing that is outside, missing or forbidden."""
    with viewing(browser, mirror.file(path).as_uri(), **settings) as view:
        view.page.set_default_timeout(5000)
        yield view
        assert not view.outside and not view.missing and not view.blocked
