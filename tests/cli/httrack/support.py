"""A small site without scripts, and a way to run `kage httrack` on it in this process."""

import logging
import shlex
import signal
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from io import StringIO

from selectolax.lexbor import LexborHTMLParser

from kage_py.cli.main import kage
from kage_py.cli.terminal import StderrHandler
from kage_py.errors import KageError
from tests.support.mirror import tree
from tests.support.server import HOST, html, links, png, reply

NAMES = ("example.com", "blog.example.com", "other.com", "far.org")
START = "example.com/a/b/index.html"
COVERED = set()


def covers(*rows):
    """Marks the test that shows what these rows of the table do."""
    COVERED.update(rows)
    return lambda test: test


def fill(server):
    blog, other, far = (f"http://{name}:{server.port}" for name in NAMES[1:])
    inside = ("c/", "list.php?id=4&amp;x=y", "LongFileName.zip", "gone.html", "closed.html", "text.cgi", "odd.txt")
    outside = ("../", "/x/", "/x/f.zip", "/x/page.zip", "/x/dead", f"{blog}/blog/", f"{other}/o/", f"{far}/far/")
    anchors = "".join(f'<a href="{target}">link</a>' for target in (*inside, *outside))
    server.routes = {
        "/robots.txt": "User-agent: *\nDisallow: /a/b/closed",
        "/a/b/": reply(html(f'{anchors}<img src="/img/i.png">'), Set_Cookie="taste=plain"),
        "/a/b/c/": links("deep.html"),
        "/a/b/c/deep.html": html(f'<a href="shy.html">shy</a>{"." * 5000}', '<meta name="robots" content="nofollow">'),
        "/a/b/list.php": reply(html("A list")),
        "/a/b/LongFileName.zip": b"PK\x03\x04" * 500,
        "/a/b/text.cgi": reply(links("cgi.html"), "text/plain"),
        "/a/b/odd.txt": reply(html("Odd")),
        "/img/i.png": png("red"),
        "/x/": links("y.html"),
        "/x/f.zip": b"PK\x03\x04",
        "/x/page.zip": reply(html("No file")),
        "/o/": links("next.html", "/up.html"),
        "/s/": html("""<p onclick="location.href='there'">""", '<script src="s.js"></script>', "f('inline.html')"),
        "/s/s.js": "load('file.html'); load(folder + 'piece.html')",
    }
    plain = ("/a/", "/a/b/closed.html", "/a/b/cgi.html", "/a/b/c/shy.html", "/x/y.html", "/blog/", "/far/", "/up.html")
    plain += ("/o/next.html", "/s/there", "/s/inline.html", "/s/file.html", "/s/piece.html")
    server.routes |= {path: html(f"This is {path}") for path in plain}
    return server


@dataclass
class Ran:
    code: int
    out: str
    err: str
    hits: list
    files: dict  # by name, without the port and without the state
    has_state: bool

    def has(self, *names):
        return all(name in self.files for name in names)

    def lacks(self, *names):
        return not any(name in self.files for name in names)

    @property
    def site(self):
        return sorted(name for name in self.files if not name.startswith(("_kage/", ".nojekyll", ".gitattributes")))

    @property
    def paths(self):
        return [hit.path for hit in self.hits]

    @property
    def hrefs(self):
        return [anchor.attributes["href"] for anchor in LexborHTMLParser(self.files.get(START, "")).css("a")]

    def sent(self, header):
        return {hit.headers.get(header) for hit in self.hits}


def call(*words):
    """The exit code and the output, as cli.main.main would give them."""
    log, out, err = logging.getLogger("kage_py"), StringIO(), StringIO()
    with ExitStack() as stack, redirect_stdout(out), redirect_stderr(err):
        stack.callback(signal.signal, signal.SIGINT, signal.getsignal(signal.SIGINT))
        stack.callback(log.setLevel, log.level)
        log.addHandler(notices := StderrHandler())
        stack.callback(log.removeHandler, notices)
        try:
            code = kage.main(list(map(str, words)), "kage", standalone_mode=False)
        except KageError as error:
            code = error.exit_code
            err.write(f"kage: {error}\n")
    return code or 0, out.getvalue(), err.getvalue()


def httrack(server, folder, line, seed="/a/b/"):
    """The names of the site all lead to `server`."""
    url = [f"http://example.com:{server.port}{seed}"] if seed else []
    pins = [f"--resolve={name}:{server.port}:{HOST}" for name in NAMES]
    server.hits.clear()
    result = call("httrack", *url, "-O", folder, *pins, *shlex.split(line))
    files = {name.replace(f"_{server.port}", ""): data for name, data in tree(folder).items() if ".kage/" not in name}
    return Ran(*result, list(server.hits), files, (folder / ".kage").exists())
