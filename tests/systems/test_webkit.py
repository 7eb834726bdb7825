"""Rules of Safari's engine, imposed on Chromium."""

from tests.support.server import html

NESTED = """const outer = Object.assign(document.createElement('a'), {href: '#', textContent: 'outer'});
outer.append(Object.assign(document.createElement('a'), {href: '#', textContent: 'inner'}));
document.body.append(outer)"""
AS_WEBKIT = """() => { for (const each of document.querySelectorAll('applet'))
  if (getComputedStyle(each).display === 'contents') each.remove() }"""


def test_a_link_inside_a_link_is_shown(serve, clone, browser):
    copy = clone(serve({"/": html(script=NESTED)}).url, interact=False).text("/")
    with browser.new_page() as page:
        page.set_content(copy.replace("(-webkit-nbsp-mode:space)", "(display:block)"))
        page.evaluate(AS_WEBKIT)
        assert page.inner_text("a a") == "inner"
