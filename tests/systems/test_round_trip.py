"""What must work on every system. This needs nothing of Linux."""

import pytest

from tests.support.mirror import kage
from tests.support.server import html, png


@pytest.mark.browser
def test_clone_update_and_pack(serve, tmp_path):
    home = html('<a href="/Café/a?b=c">On</a><img src="/a.png">', script="document.body.append('MA' + 'DE')")
    server = serve({"/": home, "/a.png": png("red"), "/Café/a": html("First")})
    mirror = tmp_path / f"127.0.0.1_{server.port}"
    for word in ("First", "Second"):
        server.routes["/Café/a"] = html(word)
        assert (done := kage("clone", server.url, "-o", tmp_path)).returncode == 0, done.stderr
        assert word in (mirror / "Café/a@b=c.html").read_text("utf-8")
    assert "MADE" in (mirror / "index.html").read_text("utf-8")
    assert kage("pack", mirror, "-o", tmp_path / "site.zip").returncode == 0
