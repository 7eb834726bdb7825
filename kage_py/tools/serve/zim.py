"""A read-only web server for a ZIM file."""

from functools import partial
from http import HTTPStatus
from http.server import ThreadingHTTPServer
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote

from kage_py.errors import UsageError, require
from kage_py.tools.serve.server import Handler, listen

if TYPE_CHECKING:
    from libzim.reader import Archive, Item


class _Handler(Handler):
    def __init__(self, archive: "Archive", *arguments: Any) -> None:
        self._archive = archive
        super().__init__(*arguments)

    def do_GET(self) -> None:
        path = unquote(self.path.partition("?")[0]).removeprefix("/")
        try:
            item = self._find(path) if self.is_for_us() else None
            content = item.content if item else memoryview(b"")
        except RuntimeError:
            return self.send_error(HTTPStatus.INTERNAL_SERVER_ERROR, "The ZIM file is damaged")
        if not item:
            return self.send_error(HTTPStatus.NOT_FOUND)
        if item.path != path:  # relative links resolve against the real path
            self.send_response(HTTPStatus.FOUND)
            self.send_header("Location", "/" + quote(item.path).replace("/", "%2F", item.path.startswith("/")))
            return self.end_headers()
        part = self.wanted_part(item.size)
        self.begin(item.mimetype if item.mimetype.isprintable() else "application/octet-stream", item.size, part)
        if self.command == "GET":
            self.wfile.write(content[part.start : part.stop] if part else content)
        return None

    do_HEAD = do_GET

    def _find(self, path: str) -> "Item | None":
        archive = self._archive
        if not path and archive.has_main_entry:
            return archive.main_entry.get_item()
        found = filter(archive.has_entry_by_path, (path, f"{path.rstrip('/')}/index.html"))
        return next((archive.get_entry_by_path(each).get_item() for each in found), None)


def zim_server(file: Path, address: str) -> ThreadingHTTPServer:
    if not file.is_file():
        raise UsageError(f"{file} is a folder; use: kage serve" if file.is_dir() else f"there is no file {file}")
    require("zim", "libzim")
    from libzim.reader import Archive

    try:
        archive = Archive(file)
    except RuntimeError as error:
        raise UsageError(f"{file} is not a whole ZIM file: {str(error).strip()}") from None
    return listen(address, partial(_Handler, archive))
