import os
import ssl
from contextlib import ExitStack

import pytest
import trustme
from hypothesis import settings
from playwright.sync_api import sync_playwright

import kage_py
from kage_py.options import Options
from kage_py.render.executables import chosen_browser, system_browser
from tests.support.mirror import Mirror
from tests.support.proxies import proxying
from tests.support.server import serving

pytest_plugins = ["pytester", "tests.support.markers"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=200)
settings.load_profile("seeded")


@pytest.fixture
def serve():
    """`serve(routes)` starts a server that lasts until the end of the test."""
    with ExitStack() as stack:
        yield lambda routes, tls=None: stack.enter_context(serving(routes, tls))


@pytest.fixture
def clone(tmp_path):
    """`clone(url, **options)` clones into the test's own folder."""
    return lambda url, **options: Mirror(kage_py.clone(url, **({"out": tmp_path} | options)))


@pytest.fixture(scope="module")
def browser():
    """For reading copies. With no browser installed this fails, as it should."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chosen_browser(Options()) or system_browser())


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def secure(serve, tmp_path):
    """`secure(routes)` serves site.test over TLS. Its authority is in ca.pem."""
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("site.test", "127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    return lambda routes: serve(routes, context)


@pytest.fixture
def proxy():
    with proxying() as server:
        yield server
