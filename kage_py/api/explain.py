"""`kage_py.explain`."""

from os import PathLike

from kage_py.options.values import local_path
from kage_py.records import Explanation


def explain(mirror: str | PathLike[str], url: str) -> Explanation:
    """Say what became of `url` in the crawl that the mirror was written from, by which rule, and who links to it.

    `url` may also be a path on the site, or a file of the mirror. It needs the mirror's state, and no network.
    """
    from kage_py.tools import explain as engine

    return engine.explain(local_path(mirror), url)
