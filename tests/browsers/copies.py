"""A site and its two copies: the folder, and the single file."""

from contextlib import contextmanager
from urllib.parse import quote

import kage_py
from tests.browsers.readers import HEIGHT, WIDTH
from tests.support.mirror import Mirror
from tests.support.server import serving

FORMS = ("folder", "file")


class Copies:
    def __init__(self, site, out, **options):
        self.site = site
        self.mirror = Mirror(kage_py.clone(site.url, out=out, viewport=f"{WIDTH}x{HEIGHT}", **options))
        self._packed = kage_py.pack(self.mirror.folder, format="html").file

    def url(self, form, path):
        file = self.mirror.file(path)
        if form == "folder":
            return file.as_uri()
        return f"{self._packed.as_uri()}?page={quote(file.relative_to(self.mirror.folder).as_posix())}"

    @contextmanager
    def reading(self, reader, form, path):
        """Opens a copy of the page, which must ask the site for nothing."""
        reader.open("about:blank")
        asked = len(self.site.hits)
        reader.open(self.url(form, path))
        yield
        assert [path for path in self.site.paths[asked:] if path != "/favicon.ico"] == []


@contextmanager
def copying(routes, out, **options):
    with serving(routes) as site:
        yield Copies(site, out, **options)
