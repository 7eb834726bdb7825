"""Every case looks in the copy exactly as it does live."""

import pytest

import kage_py
from tests.render.fidelity import late_content, references, structure, styles
from tests.render.fidelity.case import mount
from tests.support.mirror import Mirror
from tests.support.server import html, reply, serving
from tests.support.viewer import differing_pixels, viewing

pytestmark = pytest.mark.browser


CASES = styles.CASES | structure.CASES | late_content.CASES | references.CASES
SMALL = {"viewport": {"width": 900, "height": 500}}


@pytest.fixture(scope="module")
def site():
    with serving(mount(CASES)) as server:
        yield server


@pytest.fixture(scope="module")
def mirror(site, tmp_path_factory):
    return Mirror(kage_py.clone(site.url, out=tmp_path_factory.mktemp("out"), viewport="900x500"))


def compare(browser, site, name, copy_url, allowed, **settings):
    with viewing(browser, f"{site.url}/{name}/", ("http://127.", "blob:"), **settings) as live:
        if CASES[name].is_late:
            live.page.wait_for_function("window.isDone")
        live.page.wait_for_load_state()
        expected = live.picture()
        words = sorted(live.text.split())
    assert expected.getcolors(1) is None, "the live page is blank"
    with viewing(browser, copy_url, allowed, **settings) as copy:
        assert differing_pixels(copy.picture(), expected) == 0
        assert sorted(copy.text.split()) == words
        assert (copy.outside, copy.missing, copy.blocked) == ([], [], [])


def address(mirror, name):
    return mirror.file(f"/{name}/new/" if name == "script-redirect" else f"/{name}/")


def test_nothing_fails(mirror):
    assert mirror.result.failures == ()
    assert {problem.reason for problem in mirror.result.warnings} == {"HTTP 404"}


@pytest.mark.parametrize("name", CASES)
def test_from_disk(browser, site, mirror, name):
    compare(browser, site, name, address(mirror, name).as_uri(), ("file:",), **SMALL)


@pytest.mark.parametrize("name", [*references.CASES, "frames", "blobs"])
def test_from_a_server_under_a_subpath_on_a_phone(browser, site, mirror, serve, name):
    files = (path for path in mirror.folder.rglob("*") if path.is_file())
    host = serve({f"/some/where/{path.relative_to(mirror.folder)}": path.read_bytes() for path in files})
    url = f"{host.url}/some/where/{address(mirror, name).relative_to(mirror.folder)}"
    phone = {"viewport": {"width": 400, "height": 700}, "device_scale_factor": 2}
    compare(browser, site, name, url, (f"{host.url}/some/where/",), **phone)


def test_a_text_track_loads_from_disk(browser, serve, clone):
    video = html("<video><track default src=words.vtt></video>")
    site = serve({"/": video, "/words.vtt": reply("WEBVTT\n\n00:00.000 --> 00:01.000\nspoken", "text/vtt")})
    with viewing(browser, clone(site.url).result.index.as_uri()) as copy:
        cue = copy.page.wait_for_function("document.querySelector('track').track.cues?.[0]?.text")
        assert cue.json_value() == "spoken"
