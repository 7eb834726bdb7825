"""`kage_py.open_url`."""

from kage_py.tools.trawl.resource import UrlResource
from kage_py.tools.trawl.schemes import scheme_for


def open_url(url: str, **options: object) -> UrlResource:
    """A context manager for the resource at `url`, which is not fetched until it is needed.

    `options` are the network and login options of `kage clone`, with underscores.
    Raises UsageError at once if the URL is invalid or its scheme unknown.
    """
    return UrlResource(scheme_for(url, options))
