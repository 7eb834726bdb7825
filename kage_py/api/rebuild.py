"""`kage_py.rebuild`."""

from dataclasses import fields
from os import PathLike

from kage_py.api.configured import configurable
from kage_py.errors import UsageError
from kage_py.options import parse_options
from kage_py.options.layout import LayoutOptions
from kage_py.options.values import local_path
from kage_py.records import Rebuilt

LAYOUT_OPTIONS = tuple(each.name for each in fields(LayoutOptions))


@configurable("rebuild", LAYOUT_OPTIONS)
def rebuild(mirror: str | PathLike[str], **layout: object) -> Rebuilt:
    """Write the mirror again from its state, with no network and no browser.

    `layout` takes the options of `kage rebuild`. Those not given stay as the mirror was last written.
    """
    options = parse_options(layout)
    if others := sorted(layout.keys() - set(LAYOUT_OPTIONS)):
        raise UsageError(f"{others[0]!r} is an option of clone, not of rebuild")
    from kage_py.mirror import build

    given = {name: getattr(options, name) for name, value in layout.items() if value is not None}
    return build.rebuild(local_path(mirror), given)
