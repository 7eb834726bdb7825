"""The same site gives the same bytes, whatever happens to load first."""

import asyncio

import pytest
from aiohttp import web

import kage_py
from tests.support.mirror import Mirror, tree
from tests.support.server import html, links

pytestmark = pytest.mark.browser


def test_two_clones_of_a_racy_page_are_identical(serve, clone, tmp_path):
    """The server decides which of two answers is sent first, and in which order the head and a style are filled."""
    order, answered = [], {}

    async def data(request):
        name = request.path[-1]
        if name == order[1]:
            await answered.setdefault(order[0], asyncio.Event()).wait()
        answered.setdefault(name, asyncio.Event()).set()
        return web.Response(text=name)

    def head(_):
        metas = "".join(f"<meta name={name} content=1><link rel=alternate href=/{name}>" for name in order)
        styles = {"a": "document.body.style.color = 'red';", "b": "document.body.style.width = '9em';"}
        return web.Response(text=html(head=metas, script="".join(map(styles.get, order))), content_type="text/html")

    race = "for (const n of 'ab') fetch('/data/' + n).then(answer => document.body.append(answer.url.at(-1)))"
    ids = "document.body.id = Math.random() + crypto.randomUUID()"
    made = """
        const id = "panel-" + crypto.getRandomValues(new Uint32Array(1))[0], name = "ec_" + Date.now();
        document.body.innerHTML = `<button aria-controls=${id} aria-expanded=false>More</button>
            <iframe srcdoc="<body><script>document.body.id = Date.now()<\\/script>"></iframe>`;
        document.querySelector("button").onclick = ({target}) => {
            target.ariaExpanded = !document.getElementById(id);
            if (document.getElementById(id)) document.getElementById(id).remove();
            else target.insertAdjacentHTML("afterend", `<p id=${id} data-chart=${name}>Details</p>`);
        };"""
    pages = {"/made": html(script=made), "/race": html(script=race), "/ids": html(script=ids), "/head": head}
    site = serve({"/": links(*pages), **pages, "/data/a": data, "/data/b": data})
    mirrors = []
    for workers, order[:] in ((1, "ab"), (3, "ba")):
        answered.clear()
        mirrors.append(clone(site.url, out=tmp_path / str(workers), workers=workers))
    assert tree(mirrors[0].folder) == tree(mirrors[1].folder)
    assert 'data-chart="ec_kageid2"' in mirrors[1].text("/made")  # which only the recording has
    assert mirrors[1].text("/made").count('"panel-kageid1"') >= 2
    assert "ab</body>" in mirrors[1].text("/race")


def test_order_that_has_a_meaning_is_kept(serve, clone):
    head = (
        "<style>.z{}</style><meta property=og:image content=z><meta property=og:image:width content=1>"
        "<style>.a{}</style><meta property=og:image content=a>"
    )
    style = "margin-left: 1px; margin-inline-start: 2px;"
    text = clone(serve({"/": html(f'<p style="{style}">', head=head, script="1")}).url).text("/")
    assert style in text
    assert text.index(".z{}") < text.index(".a{}")
    assert text.index('content="z"') < text.index('content="1"') < text.index('content="a"')


def test_observers_report_in_the_order_of_their_making(serve, clone):
    script = """const out = document.body.appendChild(document.createElement('p'));
        for (let n = 0; n < 40; n++) new IntersectionObserver(([entry], observer) => {
            observer.unobserve(entry.target); out.append(n + ' '); if (n == 7) throw Error() }).observe(out)"""
    text = clone(serve({"/": html(script=script)}).url).text("/")
    assert "".join(f"{n} " for n in range(40)) in text


WITHOUT_SCRIPTS = """<!doctype HTML public "-//W3C//DTD HTML 4.01//EN"
  "http://www.w3.org/TR/html4/strict.dtd">
<html lang=en><head>
  <title>Plain</title> <!-- a comment -->
  <meta name=viewport content="width=device-width"> <meta name=author content=x>
  <style>p { color: red }</style>
  <noscript><meta name=x content=y></noscript>
</head><body>
<p title=t id=a class=b style="margin: 0; color: blue;">caf&eacute; &amp; <a rel=next href="/">home</a>
<details open><summary>More</summary><pre>

kept</pre></details><table><tr><td rowspan=2 colspan=2>cell</table>
<svg width=9 height=9 viewBox="0 0 9 9"><circle r=4 cx=4 /></svg><noscript>Enable scripts</noscript>
<form><input value=v name=q><input type=checkbox checked><select><option>a<option selected>b</select>
<select><option>a<option>b</select><input type=radio checked=checked><input type=password value=x>
<textarea>
words</textarea></form>"""


def test_a_page_without_scripts_has_the_same_bytes_with_and_without_the_browser(serve, tmp_path):
    server = serve({"/": WITHOUT_SCRIPTS})
    quick, full = (Mirror(kage_py.clone(server.url, out=tmp_path / mode, render=mode)) for mode in ("auto", "always"))
    assert quick.text("/").split("<") == full.text("/").split("<")
