"""`open_url` and `trawl` against a real FTP server."""

import hashlib

import pytest

from kage_py import open_url, trawl
from kage_py.tools.trawl.schemes import FetchError
from tests.net.test_ftp import FILES, serving_ftp, without
from tests.support.mirror import tree


def test_a_file_behind_a_login_in_parts_and_whole(tmp_path):
    with serving_ftp(tmp_path, anonymous=False) as server:
        (tmp_path / "data.bin").write_bytes(data := bytes(range(256)) * 300)
        with open_url(f"{server.url}/data.bin", auth="ann:hunter2") as resource:
            assert server.connections == 0
            assert (resource.read(5, 300), resource.read(offset=76_790)) == (data[300:305], data[-10:])
            assert (resource.read(50, 76_799), resource.read(5, 10**6)) == (data[-1:], b"")
            assert resource.sha256 == hashlib.sha256(data).hexdigest()
        with open_url(f"{server.url}/data.bin") as resource, pytest.raises(FetchError, match="refuses the login"):
            resource.retrieve()


def test_a_part_from_a_server_that_cannot_skip_ahead(tmp_path):
    with serving_ftp(tmp_path, **without("REST")) as server, open_url(f"{server.url}/a.txt") as resource:
        assert resource.read(3, 2) == FILES["a.txt"][2:5]


@pytest.mark.parametrize("settings", [{}, without("MLSD", "SIZE")], ids=["new", "old"])
def test_a_folder_is_trawled(tmp_path, settings):
    with serving_ftp(root := tmp_path / "root", **settings) as server:
        (root / "sub").rename(root / "sub.zip")
        for name in (odd := {"delete": b"", "source.php": b""}):
            (root / name).touch()
        haul = trawl(server.url, tmp_path / "t", include_links_from_linked_pages=True)
    assert tree(tmp_path / "t") == {"a.txt": FILES["a.txt"], "b _i__é_.bin": FILES["sub/b <i>#é%.bin"]} | odd
    assert haul.warnings + haul.failures == ()
