"""A read-only web server for a mirror."""

from functools import partial
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

from kage_py import mimes
from kage_py.errors import UsageError
from kage_py.mirror.manifest import MANIFEST
from kage_py.tools.serve.server import Handler, listen


class _Handler(Handler, SimpleHTTPRequestHandler):
    def send_head(self) -> BytesIO | BinaryIO | None:
        root, path = Path(self.directory), Path(self.translate_path(self.path))
        if (
            not self.is_for_us()
            or "\0" in str(path)
            or not _is_public(root, path)
            or not _is_public(root, path / "index.html")
        ):
            self.send_error(HTTPStatus.NOT_FOUND)
            return None
        if not path.is_file() or not (part := self.wanted_part(size := path.stat().st_size)):
            return super().send_head()
        with path.open("rb") as file:
            file.seek(part.start)
            self.begin(self.guess_type(path), size, part)
            return BytesIO(file.read(len(part)))

    def guess_type(self, path: Any) -> str:
        return mimes.type_of(Path(path).suffix) or "application/octet-stream"


def _is_public(root: Path, path: Path) -> bool:
    """The state folder is hidden, and holds what a logged-in crawl was sent."""
    real = path.resolve()
    return real.is_relative_to(root) and not any(part.startswith(".") for part in real.relative_to(root).parts)


def find_mirror(folder: Path) -> Path:
    """`folder`, or the one mirror directly inside it."""
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder")
    inside = sorted(manifest.parent.parent for manifest in folder.glob(f"*/{MANIFEST}"))
    if (folder / MANIFEST).is_file() or (not inside and (folder / "index.html").is_file()):
        return folder
    if len(inside) != 1:
        raise UsageError(
            f"name one of the mirrors: {', '.join(map(str, inside))}" if inside else f"{folder} holds no mirror"
        )
    return inside[0]


def preview_server(mirror: Path, address: str) -> ThreadingHTTPServer:
    return listen(address, partial(_Handler, directory=str(mirror.resolve())))
