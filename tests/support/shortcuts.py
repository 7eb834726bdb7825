"""Clones a site with shortcuts and without, for tests that want the same bytes from both."""

from collections import Counter

import kage_py
from tests.support.mirror import Mirror
from tests.support.server import serving


def both_ways(routes, folder):
    """The copy with default options, the one with --render always, and the first one's requests by path."""
    with serving(routes) as server:
        quick = Mirror(kage_py.clone(server.url, out=folder / "quick", workers=1))
        requests = Counter(server.paths)
        full = Mirror(kage_py.clone(server.url, out=folder / "full", render="always"))
    return quick, full, requests
