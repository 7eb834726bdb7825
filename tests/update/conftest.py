import shutil

import pytest


@pytest.fixture(params=["with state", "checkout"])
def update(request, clone, tmp_path):
    """Like `clone`, once with the state of earlier runs and once without."""

    def run(url, **options):
        if request.param == "checkout":
            shutil.rmtree(tmp_path / ".kage")
        return clone(url, retries=0, **options)

    return run
