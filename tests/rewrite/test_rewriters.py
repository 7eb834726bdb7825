"""The rewriters as pure functions, against other parsers."""

import re
from html.parser import HTMLParser

import pytest
import tinycss2
from hypothesis import given
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from kage_py.records import Kind, Resource, Role
from kage_py.rewrite.css import adapt_selectors, walk_css, without_markup
from kage_py.rewrite.discover import discover_css, discover_html
from kage_py.rewrite.localise import localise
from kage_py.rewrite.references import UrlWalker
from kage_py.store.bodies import Bodies
from kage_py.urls import parse_refresh

BASE = "http://site.test/a/b"


def needs(found):
    return {need.url.removeprefix("http://site.test"): need.role for need in found.needs.values()}


@pytest.mark.parametrize(
    ("css", "expected"),
    [
        ("""@IMPORT 'x' supports(content:"no");a{b:URL( y )}""", {"/a/x": Role.STYLE, "/a/y": Role.IMAGE}),
        ("""/* url(x) */a{content:"url(y)"}.b-url\\(z\\){}""", {}),
        ("""a{b:image-set("x" type("image/png") 1x, url(y) 2x);c:"z"}""", {"/a/x": Role.IMAGE, "/a/y": Role.IMAGE}),
        ("""@namespace url(x);@supports (mask:url(y)){}a{fill:url(#z);b:url(data:,w)}""", {}),
        ("""@font-face{/**/src:local("x"),url("y;z")format("woff")}""", {"/a/y;z": Role.FONT}),
        ("""a{-webkit-mask-image:url(x);--v:url(\\79 )}""", {"/a/x": Role.INLINE, "/a/y": Role.VARIABLE}),
    ],
)
def test_urls_in_css(css, expected):
    assert needs(discover_css(css, BASE, "utf-8")) == expected


CSS = st.lists(
    st.sampled_from(
        [*"{};:() \n\"'\\<", "a", "/*", "*/", "url(", "url(x)", 'url("y")', "url( 'z' )", "</style>", "<b", "@media"]
    ),
    max_size=25,
).map("".join)


def urls_by_parser(tokens):
    for token in tokens:
        inner = getattr(token, "arguments", None) or getattr(token, "content", None) or []
        parts = [part for part in inner if part.type != "whitespace"]
        if token.type == "url":
            yield token.value
        elif token.type == "function" and token.lower_name == "url" and [part.type for part in parts] == ["string"]:
            yield parts[0].value
        else:
            yield from urls_by_parser(inner)


def urls_left(css):
    rewritten = walk_css(f"a{{b:{css}\n;}}", UrlWalker(BASE, lambda reference: "local"))
    return {"x", "y", "z"}.intersection(urls_by_parser(tinycss2.parse_component_value_list(rewritten)))


@given(CSS)
def test_the_scanner_misses_no_url_that_a_parser_finds(css):
    assert not urls_left(css)


@pytest.mark.parametrize("name", ["\\url", "\\75 rl", "u\\000072\\4C "])
def test_the_scanner_finds_a_url_whose_name_is_escaped(name):
    assert not urls_left(f"{name}(x)")


@given(CSS)
def test_css_never_opens_a_tag(css):
    assert not re.search("<[a-z/!?]", without_markup(css))


def test_selectors_change_and_nothing_else():
    css = 'p.p>#p,[p="p"] P:defined{p:p;content:":defined"}@media p{p{}}'
    expected = (
        ':is(p,kage-p).p>#p,[p="p"] :is(P,kage-P):not([data-kage-undefined]){p:p;content:":defined"}'
        "@media p{:is(p,kage-p){}}"
    )
    assert adapt_selectors(css, {"<p>"}) == expected


def test_a_query_is_sent_in_the_encoding_of_its_page():
    found = discover_html('<a href="/é?q=é">', BASE, "cp1252")
    assert list(found.links.values()) == ["http://site.test/%C3%A9?q=%E9"]


@pytest.mark.parametrize(
    ("content", "path", "delay"),
    [("0;URL='/x'", "/x", 0), (" 2.5 , y", "/a/y", 2), ("0", None, 0), ("60; url=/x", "/x", 60)],
)
def test_refreshes(content, path, delay):
    assert parse_refresh(content, BASE) == (path and f"http://site.test{path}", delay)


class NoNeighbours:
    traits = frozenset({"[href]"})

    def link(self, url, written):
        return None

    def asset(self, key):
        return None

    def public(self, url):
        return url

    def is_broken(self, key):
        return False


TAGS = "svg math mtext mglyph table style xmp noscript noembed iframe form select textarea title foreignObject p a"
MARKUP = st.lists(
    st.sampled_from(
        [
            *(f"<{slash}{tag}>" for tag in TAGS.split() for slash in ("", "/")),
            *("<script>x</script>", "<img src=x onerror=x>", "<a href=javascript:x>", "<!--", "-->", "<![CDATA["),
            *("&lt;script&gt;", '<p title="', '">', "<template shadowrootmode=open>", "</template>", "<plaintext>"),
        ]
    ),
    max_size=14,
).map("".join)


class Suspects(HTMLParser):
    """Takes every tag at face value, even in <style>, as the most gullible parser would."""

    CDATA_CONTENT_ELEMENTS = RCDATA_CONTENT_ELEMENTS = ()

    def handle_starttag(self, tag, attributes):
        assert tag != "script"
        for name, value in attributes:
            assert not name.startswith("on")
            assert not (value or "").startswith("javascript:")


@pytest.fixture(scope="module")
def bodies(tmp_path_factory):
    return Bodies(*[tmp_path_factory.mktemp("bodies")] * 2)


@given(markup=MARKUP)
def test_no_document_keeps_a_script(bodies, markup):
    page = Resource(Kind.PAGE, BASE, BASE, "text/html", bodies.put(markup.encode()))
    html = localise(page, NoNeighbours()).decode()
    Suspects().feed(html)
    assert LexborHTMLParser(html).css_first("head > meta[charset]:first-child + meta[http-equiv]")
