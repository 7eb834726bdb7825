from functools import partial

import pytest

from tests.cli.httrack.support import fill, httrack


@pytest.fixture
def site(serve):
    return fill(serve({}))


@pytest.fixture
def mirror(tmp_path):
    return tmp_path / "mirror"


@pytest.fixture
def run(site, mirror):
    """`run("-r2")` mirrors the site, each time into the same folder."""
    return partial(httrack, site, mirror)
