"""The Markdown of a page, as another program gets it."""

import json

import pytest

import kage_py
from tests.export.conftest import ARTICLE
from tests.support.server import html, png, redirect, serving

MENU = "".join(f"<a href=/{n}.html rel=nofollow>Section {n}</a> " for n in range(5))
CASES = {
    "link": ("<a href='/old#top' title=t>a [b</a>", r"[a \[b](SITE/new%20%28x%29?a=1&b=2#top)"),
    "anchor": ("<a href=#end>down</a> <a href='javascript:go()'>go</a>", "[down](SITE/in/anchor#end) go"),
    "away": ("<a href='http://a.invalid/?q=1'>x</a>, <a href=mailto:a@b.invalid>y</a>",
             "[x](http://a.invalid/?q=1), [y](mailto:a@b.invalid)"),
    "picture": ("<a href=/><img src='/img?id=1' alt='An\notter'></a>", "[![An otter](SITE/img?id=1)](SITE/)"),
    "srcset": ("<img srcset='/img?id=2 2x' alt=big>", "![big](SITE/img?id=2)"),
    "inline": ("<img src='data:image/gif;base64,R0lGOD' alt=dot>", "dot"),
    "cards": ("<a href=/><h2>One</h2><p>€5</p></a><a href=/><h2>Two</h2></a>",
              "## One\n\n€5\n\n<SITE/>\n\n## Two\n\n<SITE/>"),
    "permalinks": ("<h2><a href=/in/permalinks#a>A</a></h2><h2>B<a href=#b>¶</a></h2>", "## A\n\n## B"),
    "text": ("&lt;script> [a](b) 1 &lt; 2 <code>&lt;b>_</code>", r"\<script> [a\](b) 1 < 2 `<b>_`"),
    "code": ("<pre><code class=language-js><a href=/>f</a>()</code></pre>", "```js\nf()\n```"),
    "sidebar": (f"<aside>{MENU}</aside><aside>A note</aside>", "A note"),
}  # fmt: skip
STORY = (
    f"<h1>Story</h1><div><div class=menu>{MENU}</div><p>{ARTICLE}</p><h2>At <a href=/>home</a></h2>"
    "<pre>if x:\n    y</pre><figure><img src='/img?id=3' alt=Den></figure><p>They sleep afloat, holding hands.</p>"
    "<div class=share><a href=/>Share this</a></div></div><div class=footer>Imprint</div>"
)


@pytest.fixture(scope="module")
def markdown(tmp_path_factory):
    pages = {f"/in/{name}": html(f"<main>{body}</main>") for name, (body, _) in CASES.items()} | {"/story": html(STORY)}
    routes = {"/": html("home"), "/old": redirect("/new%20(x)?a=1&b=2"), "/new (x)": html("new"), "/img": png("red")}
    with serving(pages | routes) as site:
        seeds = [site.url + path for path in ("/", *pages)]
        result = kage_py.clone(seeds, out=(out := tmp_path_factory.mktemp("jsonl")), render="never")
    assert not result.failures
    lines = kage_py.pack(out, format="jsonl").file.read_text("utf-8").replace(site.url, "SITE").splitlines()
    return {record["url"]: record["markdown"] for record in map(json.loads, lines)}


@pytest.mark.parametrize("name", CASES)
def test_links_and_pictures_lead_to_the_site_and_text_stays_text(markdown, name):
    assert markdown[f"SITE/in/{name}"] == CASES[name][1]


def test_an_unmarked_article_keeps_its_code_headings_and_figures(markdown):
    assert markdown["SITE/story"].split("\n\n") == [
        "# Story",
        ARTICLE.strip(),
        "## At [home](SITE/)",
        "```\nif x:\n    y\n```",
        "![Den](SITE/img?id=3)",
        "They sleep afloat, holding hands.",
    ]
