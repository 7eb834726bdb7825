"""A copy runs none of the site's code, asks the network for nothing and holds no secret, even without its policy."""

import re

import pytest

import kage_py
from tests.render.fidelity.case import mount, page, svg
from tests.support.mirror import Mirror, tree
from tests.support.server import png, reply, serving
from tests.support.viewer import viewing

pytestmark = pytest.mark.browser


RUN = "top.ran=1"
ACTIVE_SVG = svg(
    f"<script>{RUN}</script><a href='javascript:{RUN}'><text y='9'>a</text></a>"
    f"<a><set attributeName='href' to='javascript:{RUN}'/></a><image href='{{other}}/gone.png'/>"
    f"<foreignObject><iframe xmlns='http://www.w3.org/1999/xhtml' srcdoc='&lt;script>{RUN}&lt;/script>'/>"
    "</foreignObject><rect cursor='url({other}/gone.png),auto' width='9' height='9'/>"
    "<style>@import url('data:text/css,@import%20url%28{other}/gone.css%29');</style>",
    f'onload="{RUN}"',
)
CASES = {
    "handlers": page(
        f"<body onload='{RUN}'><img src=x OnError='{RUN}'><svg onload='{RUN}'><script>{RUN}</script></svg>"
    ),
    "links": page(
        f"<a href=' jAva&#9;script:{RUN}'>a</a><a href=/ ping={{other}}/ping>b</a>"
        f"<a href='data:text/html,<script>{RUN}</script>'>c</a>"
        f"<form action='javascript:{RUN}'><button formaction='javascript:{RUN}'></button></form>"
        f"<math><mi href='javascript:{RUN}'>x</mi></math><svg><a xlink:href='javascript:{RUN}'></a></svg>"
    ),
    "hints": page(
        "words",
        head="".join(
            f"<link rel={rel} href={{other}}/early as=image>"
            for rel in ("prefetch", "preload", "preconnect", "manifest")
        )
        + "<meta http-equiv=refresh content='9; url={other}/away'>",
    ),
    "hidden-places": page(
        f"<!--[if IE]><script>{RUN}</script><![endif]--><noscript><img src={{other}}/pixel.gif></noscript>"
        f"<template><script>{RUN}</script></template>"
        f"<div><template shadowrootmode=open><img src=x onerror='{RUN}'></template></div>"
        "<img src={other}/beacon?t=1 width=1 height=1>"
    ),
    "capitals": page(
        f"<DIV><TEMPLATE SHADOWROOTMODE=open><SCRIPT>{RUN}</SCRIPT><IMG SRC={{other}}/pixel.gif></TEMPLATE></DIV>"
    ),
    "capitals-part": page(f"<TEMPLATE DATA-KAGE-PART><SCRIPT>{RUN}</SCRIPT></TEMPLATE>"),
    "frames": page(
        f"<iframe srcdoc='<script>{RUN}</script>x'></iframe><iframe src='javascript:{RUN};void 0'></iframe>"
        f"<iframe src='data:text/html,<script>{RUN}</script>'></iframe><iframe src={{other}}/gone></iframe>"
    ),
    "svg-files": page(
        (
            "<object data=v.svg></object><svg><use href=v.svg /></svg><a href=w.svg>w</a><a href=x.xml>x</a>"
            "<a href=y.html>y</a>"
        ),
        v_svg=ACTIVE_SVG,
        w_svg=ACTIVE_SVG,
        x_xml=f"<a><script xmlns='http://www.w3.org/1999/xhtml'>{RUN}</script></a>",
        y_html=reply("<b>a download</b>", "application/octet-stream"),
    ),
    "text-that-could-turn-into-markup": page(
        "<svg><style>&lt;img src=x id=made&gt;</style><xmp>&lt;img src=x id=made&gt;</xmp></svg>"
        "<math><mtext><table><mglyph><style><img src=x id=made></style></mglyph></table></mtext></math>"
        "<form><math><mtext></form><form><mglyph><style></math><img src=x id=made></style>"
    ),
    "lost-assets": page(
        (
            "<img src={other}/lost-assets/private.png alt='A cat'>"
            "<video src={other}/gone.mp4 poster=a.png controls></video>"
        ),
        css="body{background:url({other}/gone.png)} @import '{other}/gone.css';",
        a_png=png("red"),
        private_png=reply(status=403),
    ),
    "secrets": page(
        "<input type=HIDDEN name=t value=s3cret><input type=password value=s3cret><a href='?do=x&sectok=s3cret'>a</a>"
        "<a href='http://me:s3cret@site.invalid/'>b</a><form action='/x?csrf_token=s3cret' data-csrf=s3cret></form>",
        head="<meta name=csrf-token content=s3cret>",
    ),
}


@pytest.fixture(scope="module", params=["always", "never"])
def mirror(request, tmp_path_factory):
    with serving(mount(CASES)) as site:
        return Mirror(kage_py.clone(site.url, out=tmp_path_factory.mktemp("out"), render=request.param))


@pytest.mark.parametrize("text", ["ran=1", "s3cret", "<script", "/early", "/ping", "/away"])
def test_no_file_holds(mirror, text):
    files = tree(mirror.folder)
    if text == "/early":
        del files["_kage/manifest.json"]  # which notes a script that failed to load
    assert [name for name, data in files.items() if text.encode() in data] == []


def test_a_download_cannot_be_opened_as_a_page(mirror):
    assert mirror.file("/svg-files/y.html").suffix == ".bin"


@pytest.mark.parametrize("name", CASES)
def test_a_page_is_inert_without_its_policy(browser, mirror, name):
    file = mirror.file(f"/{name}/")
    bare, policies = re.subn('<meta http-equiv="Content-Security-Policy"[^>]*>', "", file.read_text())
    assert policies == 1
    (bare_file := file.with_name("bare.html")).write_text(bare)
    with viewing(browser, bare_file.as_uri()) as view:
        assert (view.outside, view.missing) == ([], [])
        assert view.page.evaluate("[window.ran, document.scripts.length, window.made]") == [None, 0, None]


def test_the_policy_stops_what_is_added_later(browser, mirror):
    file = mirror.file("/hints/")
    tampered = file.with_name("tampered.html")
    tampered.write_text(file.read_text() + "<script>window.ran = true</script><img src=http://site.invalid/a.png>")
    with viewing(browser, tampered.as_uri()) as view:
        assert (view.page.evaluate("window.ran"), view.outside, len(view.blocked)) == (None, [], 2)
    tampered.unlink()


def test_lost_assets_have_stand_ins(browser, mirror):
    with viewing(browser, mirror.file("/lost-assets/").as_uri()) as view:
        assert view.page.evaluate("document.images[0].naturalWidth") > 0
        assert view.page.locator("a:has(video[poster])").get_attribute("href").endswith("/gone.mp4")
