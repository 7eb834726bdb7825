"""Media types and file extensions, the same on every machine."""

import re
from mimetypes import MimeTypes
from pathlib import PurePosixPath
from urllib.parse import urlsplit

_TYPES = MimeTypes().types_map[True] | {
    ".apng": "image/apng",
    ".avif": "image/avif",
    ".webp": "image/webp",
    ".jxl": "image/jxl",
    ".woff": "font/woff",
    ".woff2": "font/woff2",
    ".ttf": "font/ttf",
    ".otf": "font/otf",
    ".ogg": "audio/ogg",
    ".ogv": "video/ogg",
    ".m4a": "audio/mp4",
    ".m4v": "video/x-m4v",
    ".mkv": "video/x-matroska",
    ".mka": "audio/x-matroska",
    ".docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
    ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    ".pptx": "application/vnd.openxmlformats-officedocument.presentationml.presentation",
    ".odt": "application/vnd.oasis.opendocument.text",
    ".ods": "application/vnd.oasis.opendocument.spreadsheet",
    ".odp": "application/vnd.oasis.opendocument.presentation",
    ".flac": "audio/flac",
    ".wav": "audio/wav",
    ".vtt": "text/vtt",
    ".gz": "application/gzip",
    ".epub": "application/epub+zip",
    ".xml": "application/xml",
    ".rss": "application/rss+xml",
    ".atom": "application/atom+xml",
}
_SYNONYMS = {
    "text/xml": "application/xml",
    "image/x-icon": "image/vnd.microsoft.icon",
    "image/jpg": "image/jpeg",
    "audio/x-wav": "audio/wav",
    "audio/x-m4a": "audio/mp4",
    "video/matroska": "video/x-matroska",
    "application/x-gzip": "application/gzip",
    "audio/mp3": "audio/mpeg",
    "application/x-zip-compressed": "application/zip",
}
_EXTENSIONS = {mime: suffix for suffix, mime in reversed(_TYPES.items())} | {
    "application/xml": ".xml",
    "application/octet-stream": ".bin",
    "audio/mpeg": ".mp3",
    "text/plain": ".txt",
}


def canonical(mime: str) -> str:
    return _SYNONYMS.get(mime, mime)


def type_of(suffix: str) -> str:
    return _TYPES.get(suffix.lower(), "")


def extension(mime: str) -> str:
    return _EXTENSIONS.get(canonical(mime), ".xml" if mime.endswith("+xml") else ".bin")


def is_well_formed(mime: str) -> bool:
    return re.fullmatch(r"[\w.+-]+/[\w.+-]+", mime, re.ASCII) is not None


PAGE_SUFFIX = re.compile(r"\.(\w?html?|php\d?|aspx?|jsp|cgi|cfm|do|action|pl|nsf)", re.IGNORECASE)


def url_name(url: str) -> PurePosixPath:
    return PurePosixPath(urlsplit(url).path.rpartition("/")[2].lower())


def may_be_file(url: str) -> bool:
    suffix = url_name(url).suffix
    return bool(re.fullmatch(r"\.\d?[a-z][a-z\d]{0,7}", suffix)) and not PAGE_SUFFIX.fullmatch(suffix)


def is_named_as_file(url: str) -> bool:
    return may_be_file(url) and type_of(url_name(url).suffix) not in ("", "text/html", "application/xhtml+xml")
