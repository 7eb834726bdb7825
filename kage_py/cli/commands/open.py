"""`kage open`."""

from pathlib import Path

import click

from kage_py.cli.serving import address_option, serve_until_interrupted


@click.command()
@click.argument("file", metavar="FILE.zim", type=click.Path(path_type=Path))
@address_option
def open(file: Path, addr: str) -> None:
    """Serve a ZIM file, to read it in your browser."""
    from kage_py.tools.serve.zim import zim_server

    serve_until_interrupted(zim_server(file.expanduser(), addr), file)
