"""A case is a small site that a browser shows well and a cloner tends to lose."""

from dataclasses import dataclass, field

from tests.support.server import html, png

RED, BLUE, GREEN = png("crimson"), png("navy"), png("seagreen")
BOX = "width:200px;height:80px;"
GAP = '<div style="height:2000px"></div>'


@dataclass
class Case:
    """`page` is served at /NAME/ and `files` below it. A page that finishes late says so by calling done()."""

    page: object
    files: dict = field(default_factory=dict)

    @property
    def is_late(self):
        return isinstance(self.page, str) and "done" in self.page.replace("function done", "")


def page(body="", script="", css="", head="", **files):
    """Names of files use _ for a dot and __ for a slash."""
    head = f"<script>function done() {{ window.isDone = true }}</script>{head}" if script else head
    style = f"<style id=css>{css}</style>" if css else ""
    routes = {name.replace("__", "/").replace("_", "."): route for name, route in files.items()}
    return Case(html(body, head + style, script), routes)


def svg(content, attributes='width="80" height="60"'):
    return f'<svg xmlns="http://www.w3.org/2000/svg" {attributes}>{content}</svg>'


def mount(cases):
    routes = {f"/{name}/{path}": route for name, case in cases.items() for path, route in case.files.items()}
    pages = {f"/{name}/": case.page for name, case in cases.items()}
    return routes | pages | {"/": html(" ".join(f'<a href="{path}">{path}</a>' for path in pages))}
