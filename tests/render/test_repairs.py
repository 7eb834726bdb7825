"""What worked only through the site's scripts, and is made to work in the copy."""

import pytest

from tests.render.fidelity.case import GAP
from tests.support.server import html
from tests.support.viewer import viewing

pytestmark = pytest.mark.browser


def test_a_link_in_editable_text_is_followed(browser, serve, clone):
    site = serve({"/": html("<p contenteditable>See <a href=/more>this</a></p>", script="0"), "/more": html("There")})
    with viewing(browser, clone(site.url).result.index.as_uri()) as copy:
        copy.page.click("a")
        copy.page.wait_for_url("**/more/index.html")
        assert copy.text == "There"


def test_an_anchor_that_a_script_resolved_leads_to_its_place(serve, clone):
    links = "".join(f"<a href=#{name}>x</a>" for name in ("usage", "faq", "setup", "nowhere"))
    places = "".join(f"<h2 id={name}>x</h2>" for name in ("user-usage", "faq", "user-faq", "a-setup", "b-setup"))
    text = clone(serve({"/": html(links + GAP + places, script="0")}).url).text("/")
    assert [each for each in ("#user-usage", "#faq", "#setup", "#nowhere") if f'href="{each}"' not in text] == []
