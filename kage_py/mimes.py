"""Media types and file extensions, the same on every machine, and what the name in a URL says about its content."""

import re
from functools import lru_cache
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

# Not the standard library's table, which differs from one Python to the next.
_TABLE = [line.split() for line in Path(__file__).with_name("mime.types").read_text("ascii").splitlines()[1:]]
_TYPES = {f".{suffix}": mime for mime, *suffixes in _TABLE for suffix in suffixes}
_EXTENSIONS = {mime: f".{usual}" for mime, usual, *_ in _TABLE} | {"audio/webm": ".webm"}
_SYNONYMS = {
    "text/xml": "application/xml",
    "application/javascript": "text/javascript",
    "image/x-icon": "image/vnd.microsoft.icon",
    "image/jpg": "image/jpeg",
    "audio/x-wav": "audio/wav",
    "audio/x-m4a": "audio/mp4",
    "video/matroska": "video/x-matroska",
    "application/x-gzip": "application/gzip",
    "audio/mp3": "audio/mpeg",
    "application/x-zip-compressed": "application/zip",
}

# Suffixes that mean a page, or a program that writes one. The lists differ because a mistake costs each something else.
_COMMON = "html?|shtml|php|aspx?|jsp"
_PROGRAMS = rf"{_COMMON}|php\d|cgi|cfm|do|action"


def _suffixes(*names: str, end: str = "") -> re.Pattern[str]:
    return re.compile(rf"\.({'|'.join(names)}){end}", re.IGNORECASE)


# The crawl expects a page here, not a download. Wide, since the response has the last word.
PAGE_SUFFIX = _suffixes(_PROGRAMS, r"\whtml?|pl|nsf")
# --scope-prefix /docs and --exclude /docs also cover /docs.html. Narrow, since this decides what is crawled.
SECTION_SUFFIX = _suffixes(_COMMON, "xhtml")
# --script-links takes a string with this ending for a link. Not `.do` or `.action`, which also end names in code.
GUESSED_PAGE_SUFFIX = _suffixes(_COMMON, "shtm|cgi|cfm")
# trawl does not take this for a download's own ending. Not `.pl` or `.nsf`, which may be just that.
PROGRAM_SUFFIX = _suffixes(_PROGRAMS, "[sx]html?|ashx", end=r"\Z")
# A browser or a web server would run a file with this ending, so only a sanitised file of a mirror may have it.
ACTIVE_SUFFIX = _suffixes(_PROGRAMS, r"\w+html?|ashx|hta|xht|mht|svgz?|xml|xslt?|xbl|rss|atom|rdf")


def canonical(mime: str) -> str:
    return _SYNONYMS.get(mime, mime)


def type_of(suffix: str) -> str:
    return _TYPES.get(suffix.lower(), "")


def extension(mime: str) -> str:
    return _EXTENSIONS.get(canonical(mime), ".xml" if mime.endswith("+xml") else ".bin")


def is_well_formed(mime: str) -> bool:
    return re.fullmatch(r"[\w.+-]+/[\w.+-]+", mime, re.ASCII) is not None


def url_name(url: str) -> PurePosixPath:
    """The last segment of the path, in lower case."""
    return PurePosixPath(urlsplit(url).path.rpartition("/")[2].lower())


def may_be_file(url: str) -> bool:
    """Whether the URL ends in something like an extension, other than a page's."""
    suffix = url_name(url).suffix
    return bool(re.fullmatch(r"\.\d?[a-z][a-z\d]{0,7}", suffix)) and not PAGE_SUFFIX.fullmatch(suffix)


@lru_cache(maxsize=4096)
def is_named_as_file(url: str) -> bool:
    """Whether the URL ends in the known extension of something other than a page."""
    return may_be_file(url) and type_of(url_name(url).suffix) not in ("", "text/html", "application/xhtml+xml")
