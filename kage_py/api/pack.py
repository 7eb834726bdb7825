"""`kage_py.pack`."""

import datetime
from os import PathLike, fspath
from pathlib import Path

from kage_py.api.configured import configurable
from kage_py.export.result import Pack
from kage_py.options.packing import parse_pack_options


@configurable("pack", ())
def pack(
    mirror: str | PathLike[str],
    output: str | PathLike[str] | None = None,
    *,
    format: str | None = None,
    title: str | None = None,
    description: str | None = None,
    language: str | None = None,
    date: str | datetime.date | None = None,
    icon: str | PathLike[str] | None = None,
    include_private: bool = False,
    config: str | PathLike[str] | None = None,
) -> Pack:
    """Pack a mirror into one file: zim, wacz, warc, zip or jsonl. The arguments are those of `kage pack`.

    Raises a KageError if it cannot, and then leaves any earlier file as it was.
    """
    details = {"title": title, "description": description, "language": language, "date": date, "icon": icon}
    options = parse_pack_options(format=format, output=output, include_private=include_private, **details)
    from kage_py.export.run import pack_mirror
    from kage_py.tools.serve.preview import find_mirror

    names_folder = output is not None and fspath(output).endswith("/")
    return pack_mirror(find_mirror(Path(mirror).expanduser()).resolve(), options, names_folder)
