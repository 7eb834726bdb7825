"""`kage_py.diff`."""

from os import PathLike

from kage_py.api.configured import configurable
from kage_py.options.values import local_path
from kage_py.tools.diff.results import Diff


@configurable("diff", ())
def diff(
    old: str | PathLike[str],
    new: str | PathLike[str],
    *,
    text_only: bool = False,
    config: str | PathLike[str] | None = None,
) -> Diff:
    """Compare two mirrors, which need no state and may be of different hosts.

    `text_only` passes over pages that read the same. Raises a KageError if either cannot be read.
    """
    from kage_py.tools.diff.compare import compare_mirrors
    from kage_py.tools.serve.preview import find_mirror

    return compare_mirrors(find_mirror(local_path(old)), find_mirror(local_path(new)), text_only)
