import gzip
import shutil

import pytest

import kage_py
from tests.support.mirror import Mirror
from tests.support.server import html, png, redirect, reply, serving

ARTICLE = "Otters live along rivers and coasts, where they hunt for fish, crabs and sea urchins all day long. " * 4
HEAD = '<meta name=description content="All about otters"><link rel=icon href=i.png><link rel=stylesheet href=e.css>'
LINKS = "".join(f"<a href='{path}'>{path}</a> " for path in ("/old", "/guide", "/odd", "/frames", "/é.pdf", "/app"))
SCRIPT = """fetch('/api?key=0123456789abcdef0123', {method: 'POST', body: '{"q":[1,2]}',
  headers: {'content-type': 'application/json', 'x-shop-login': 'sesame'}})
  .then(answer => answer.json()).then(data => document.body.append(data.word.toUpperCase()))"""
ROUTES = {
    "/": f"<!doctype html><html lang=pt-BR><title>Lontras</title>{HEAD}<nav>{LINKS}</nav><p>Bem-vindo",
    "/i.png": png("teal", (64, 64)),
    "/e.css": "",
    "/old": redirect("/story", Set_Cookie="id=biscuit"),
    "/story": reply(
        gzip.compress(
            html(f"<nav>Menu</nav><div><h1>Story</h1><p>{ARTICLE}</p></div><footer>Imprint</footer>").encode()
        ),
        Content_Encoding="gzip",
    ),
    "/guide": html(
        "<div>Sidebar</div><main><h1>Guide</h1><ul><li><a href=/>one</a><li><b>two</b></ul>"
        '<pre class=language-html>&lt;img src="x.png"><br>  more</pre>'
        "<p><span><template shadowrootmode=open>from <slot></slot> shadow</template>the</span></main>",
        head="<meta name=robots content=noindex>",
    ),
    "/odd": f"<title>\x01{'— 😀 ' * 70}</title><pre>one\u2028line</pre>",
    "/frames": '<title>Frames</title><frameset cols="*"><frame src="/inner"></frameset>',
    "/inner": html("<h2>Framed</h2>"),
    "/é.pdf": reply(b"%PDF-1.4 bytes", "application/pdf", Content_Disposition='inline; filename="é.pdf"'),
    "/app": html(script=SCRIPT),
    "/api": reply('{"word": "rendered"}', "application/json"),
}


@pytest.fixture(scope="session")
def packable(tmp_path_factory):
    """A mirror whose site is gone."""
    with serving(ROUTES) as site:
        mirror = Mirror(kage_py.clone(site.url, out=tmp_path_factory.mktemp("packable")))
    mirror.origin = site.url
    return mirror


@pytest.fixture
def checkout(packable, tmp_path):
    """The mirror without its state."""
    return shutil.copytree(packable.folder, tmp_path / packable.folder.name)
