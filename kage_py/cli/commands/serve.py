"""`kage serve`."""

from pathlib import Path

import click

from kage_py.cli.serving import address_option, serve_until_interrupted


@click.command()
@click.argument("folder", metavar="[DIR]", default=".", type=click.Path(path_type=Path))
@address_option
def serve(folder: Path, addr: str) -> None:
    """Preview a mirror in your browser. DIR is the mirror, or the folder that holds it."""
    from kage_py.tools.serve.preview import find_mirror, preview_server

    mirror = find_mirror(folder)
    serve_until_interrupted(preview_server(mirror, addr), mirror)
