from functools import cache

import pytest

from tests.browsers.readers import Firefox, WebKit


@pytest.fixture(scope="session")
def start(tmp_path_factory, request):
    """`start(kind)` gives the session's one browser of that kind."""

    @cache
    def started(kind):
        reader = kind(tmp_path_factory.mktemp(kind.name))
        request.addfinalizer(reader.close)
        return reader

    return started


@pytest.fixture(params=[Firefox, WebKit], ids=lambda kind: kind.name)
def reader(start, request):
    return start(request.param)
