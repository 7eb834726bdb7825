"""Every fidelity case looks in both copies as it does live in the same browser."""

from collections import Counter

import pytest

from tests.browsers.copies import FORMS, copying
from tests.browsers.readers import eventually, settled
from tests.render.fidelity.case import mount
from tests.render.test_fidelity import CASES
from tests.support.viewer import differing_pixels

pytestmark = pytest.mark.browser

NOISE = 20  # pixels. WebKit does not always draw the corners of a border alike.
# By browser and case: why the live page is not what kage's Chromium saw, so that there is nothing to compare with.
OTHERWISE_LIVE = {
    "firefox": {
        "sprites": "it ignores the styles in a sprite's file",
        "sprite-in-shadow": "it ignores the styles in a sprite's file",
        "canvas-webgl": "it has no WebGL without a graphics driver",
        "scrolled-between-entries": "its lines have another height, so the same pixels reach another entry",
    },
    "webkit": {
        "dead-pictures": "it draws their outline in another shade",
        "sprites": "it does not draw a gradient from a sprite's file",
        "sprite-in-shadow": "it does not draw a gradient from a sprite's file",
        "posted-task": "it has no scheduler.postTask",
        "idle-callback": "it has no requestIdleCallback",
        "rows-in-components": "it draws a cell outside any table two pixels smaller",
        "variable-used-elsewhere": "it resolves a URL in a variable where it is declared",
        "variable-of-one-sheet-used-in-another": "it resolves a URL in a variable where it is declared",
        "scrolled-between-entries": "its lines have another height, so the same pixels reach another entry",
    },
}


@pytest.fixture(scope="module")
def copies(request, tmp_path_factory):
    """Only the cases that were selected, so that `-k NAME` is quick."""
    names = {item.callspec.params["name"] for item in request.session.items if item.originalname == "test_case"}
    with copying(
        mount({name: case for name, case in CASES.items() if name in names}), tmp_path_factory.mktemp("fidelity")
    ) as copies:
        yield copies


def test_files_are_kept_apart_as_they_are_for_a_reader(reader, tmp_path):
    """Drivers have been known to lift this rule, and the other tests would then prove little."""
    (tmp_path / "other.html").write_text("other")
    (page := tmp_path / "page.html").write_text("<iframe src=other.html></iframe>")
    reader.open(page.as_uri())
    assert reader.value("document.querySelector('iframe').contentDocument") is None


@pytest.mark.parametrize("name", CASES)
def test_case(reader, copies, name, tmp_path):
    if reason := OTHERWISE_LIVE[reader.name].get(name):
        pytest.skip(reason)
    path = f"/{name}/new/" if name == "script-redirect" else f"/{name}/"
    reader.open(f"{copies.site.url}/{name}/")
    assert not CASES[name].is_late or eventually(lambda: reader.value("window.isDone")), "the live page does not finish"
    live, words = settled(reader.picture), Counter(reader.text().split())
    live.save(tmp_path / "live.png")
    assert live.getcolors(1) is None, "the live page is blank"
    for form in FORMS:
        with copies.reading(reader, form, path):
            copy = eventually(reader.picture, lambda picture: differing_pixels(picture, live) <= NOISE)
            copy.save(tmp_path / f"{form}.png")
            assert differing_pixels(copy, live) <= NOISE, f"the {form} differs: see {tmp_path}"
            # The single file opens closed shadow roots, so more of its words can be read from outside.
            assert Counter(reader.text().split()) >= words
