"""A link as the page has it, and what its address alone tells."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath
from urllib.parse import unquote, urlsplit

from kage_py import mimes, urls
from kage_py.records import Body, Headers
from kage_py.records.http import referer

_ENDING = re.compile(r".\.(?!\d+\Z)[a-z\d]{1,8}\Z", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Anchor:
    url: str
    title: str = ""
    page: str = ""  # where it was found
    download: str = ""  # the name in its `download` attribute
    body: Body | None = None  # of a file that is in the page itself, as is the type
    mime: str = ""

    @property
    def name(self) -> str:
        return last_segment(self.url)

    @property
    def names_file(self) -> bool:
        return has_file_ending(self.name)

    @property
    def names_page(self) -> bool:
        """Whether the address alone leaves no doubt. Even /download/12/ is often a file."""
        address = urlsplit(self.url)
        is_plain = not address.query and (address.path == "/" or address.path.lower().endswith((".html", ".htm")))
        return urls.is_web(self.url) and (is_plain or bool(urls.route(self.url)))

    @property
    def sure_name(self) -> str:
        """The name of the file, if the address alone leaves no doubt about its ending."""
        is_plain = "?" not in self.url and not self.url.endswith("/")
        is_sure = is_plain and self.names_file and mimes.type_of(PurePosixPath(self.name).suffix)
        return self.name if is_sure else ""

    @property
    def headers(self) -> Headers:
        return referer(self.page, self.url)


def last_segment(url: str) -> str:
    return unquote(urlsplit(url).path.rstrip("/").rpartition("/")[2].partition(";")[0])


def base_name(offered: str) -> str:
    return re.split(r"[/\\]", offered)[-1].strip()


def has_file_ending(name: str) -> bool:
    return bool(_ENDING.search(name)) and not mimes.PROGRAM_SUFFIX.search(name)
