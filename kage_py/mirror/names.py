"""File names that are valid on Windows and on case-insensitive disks.

By default they follow the URL. The second half of this module has HTTrack's rules, for --structure and --names.
"""

import posixpath
import re
import unicodedata
from collections.abc import Collection, Iterator
from functools import lru_cache, partial
from hashlib import md5, sha256
from itertools import count
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from kage_py import mimes, urls
from kage_py.options.output import FIELD, LayoutOptions, is_lower_case, templates
from kage_py.records import GENERATED, Kind, Resource
from kage_py.redaction.redactor import Publisher

MIRROR_BASE = "http://mirror.invalid/"  # gives a mirror's relative links a web address, which is never requested
OWN_FOLDER = "_kage"
_LONGEST_NAME = 100  # in bytes
_LONGEST_FOLDER = 140  # in bytes, for all the folders of a path together
# In UTF-16 units. Windows allows 259, of which the mirror's own path takes some.
_LONGEST_PATH, _FOLDERS_OF_LONG_PATH = 160, 99
# Listed, because what `str.isprintable` says of a new character depends on the version of Python.
_UNPRINTABLE = re.compile(
    r"[\0-\x1f\x7f-\xa0\xad\u0600-\u0605\u061c\u06dd\u070f\u0890\u0891\u08e2\u1680\u180e\u2000-\u200f\u2028-\u202f"
    r"\u205f-\u206f\u3000\ud800-\uf8ff\ufdd0-\ufdef\ufeff\ufff0-\ufffb\ufffe\uffff\U000110bd\U000110cd"
    r"\U00013430-\U0001343f\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U00040000-\U000e00ff\U000e01f0-\U0010ffff]"
)
_FORBIDDEN = re.compile(r'[<>:"/\\|?*#%]|^[. ]|[. ]$|(?<=^git)~', re.IGNORECASE)
_DEVICE = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[\d¹²³]) *(\..*)?", re.IGNORECASE)
_SUFFIX = re.compile(r"(?<=.)(\.tar)?\.[A-Za-z0-9]{1,8}\Z")
_KNOWN_BY_EXTENSION = ("image/", "video/", "audio/", "text/css", "application/pdf")
_PLAYED = ("video/", "audio/")
_PUBLIC_ATTEMPTS = 16
_SHORT_NAMES = {"dos": (8, 8), "iso9660": (27, 31)}  # of a stem, and of a folder
_RESERVED = (OWN_FOLDER, "cookies.txt", "hts-log.txt", "hts-cache")  # the next run would take them for its own


def folded(path: str) -> str:
    """The form in which a case-insensitive disk compares names."""
    return unicodedata.normalize("NFD", path).casefold()


def short_hash(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:8]


@lru_cache(maxsize=16384)
def relative_url(folder: str, file: str) -> str:
    return quote(posixpath.relpath(f"/{file}", f"/{folder}"), safe="/@=&+")


def linked_file(file: str, path: str) -> str:
    """The file that a relative link in `file` leads to. `path` is the link without its fragment."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(file), unquote(path)))


def host_folder(url: str) -> str:
    port = urls.port(url)
    return safe_name(urls.hostname(url) + ("" if port in (80, 443) else f"_{port}"))


def safe_name(name: str) -> str:
    name = _UNPRINTABLE.sub("_", unicodedata.normalize("NFC", name))
    if len(name.encode()) > _LONGEST_NAME:
        name = f"{name.encode()[: _LONGEST_NAME - 9].decode(errors='ignore')}-{short_hash(name)}"
    name = _FORBIDDEN.sub("_", name) or "_"
    return f"_{name}" if _DEVICE.fullmatch(name) else name


def within_limit(parts: list[str]) -> list[str]:
    """The path as it is, or cut to what Windows can hold. Files of one folder that are cut stay together."""
    if _length(*parts) <= _LONGEST_PATH:
        return parts
    *folders, name = parts
    if _length(*folders) > _FOLDERS_OF_LONG_PATH:
        digest = short_hash("/".join(folders))
        while _length(*folders, digest) > _FOLDERS_OF_LONG_PATH:
            folders.pop()
        folders.append(digest)
    if _length(*folders, name) > _LONGEST_PATH:
        stem, dot, extension = name.rpartition(".")
        end = f"-{short_hash(name)}{'.tar' * stem.endswith('.tar')}{dot}{extension}"
        while _length(*folders, stem + end) > _LONGEST_PATH:
            stem = stem[:-1]
        name = stem + end
    return [*folders, name]


def _length(*parts: str) -> int:
    return len("/".join(parts).encode("utf-16-le")) // 2


def candidates(
    kind: Kind, key: str, mime: str, home_hosts: Collection[str], offered: str = "", public: str = ""
) -> Iterator[list[str]]:
    """Endless paths for a resource, as lists of parts, best first. `public` is `key` without its secrets."""
    public = public or urls.without_secrets(key)
    if key.startswith(GENERATED):
        folders, stem, suffix = [OWN_FOLDER, "_made"], key.removeprefix(GENERATED)[:16], mimes.extension(mime)
    else:
        folders, name, query = _default_parts(kind, public, home_hosts)
        stem, suffix = page_name(name) if mime == "text/html" else file_name(name, mime, offered)
        if kind is Kind.PAGE and name and not query and not _SUFFIX.search(name):
            yield _fitted([*folders, name], "index", suffix)
        stem = (stem or "index") + (f"@{query}" if query else "")
    yield from variants(folders, stem, suffix, key, public)


def variants(folders: list[str], stem: str, suffix: str, key: str, public: str) -> Iterator[list[str]]:
    """The path made safe, then an endless series of the same with a hash added."""
    yield _fitted(folders, stem, suffix)
    for attempt in count():
        # Hashing the real key could reveal a weak password, so do it only when many URLs differ in secrets alone.
        source = public if attempt < _PUBLIC_ATTEMPTS else key
        yield _fitted(folders, stem, f"-{short_hash(source + ' ' * attempt)}{suffix}")


def url_parts(key: str) -> tuple[list[str], str, str]:
    """The folders, the name and the query. A hash route extends the path and the query."""
    address = urlsplit(key)
    path, query = address.path, address.query
    if route := urls.route(key):
        view, _, view_query = route.lstrip("!/").partition("?")
        path = f"{path.removesuffix('index.html').rstrip('/')}/{view}"
        query = "&".join(filter(None, (query, view_query)))
    *folders, name = (unquote(segment) for segment in path.split("/")[1:])
    return folders, name, query


def _default_parts(kind: Kind, key: str, home_hosts: Collection[str]) -> tuple[list[str], str, str]:
    folders, name, query = url_parts(key)
    if kind is Kind.ASSET:
        folders = [OWN_FOLDER, host_folder(key), *folders]
    elif urls.host(key) not in home_hosts or folded((folders or [name])[0]) == OWN_FOLDER:
        folders = [host_folder(key), *folders]
    return folders, name, unquote(query)


def page_name(name: str) -> tuple[str, str]:
    match = re.search(r"\.html?\Z", name, re.IGNORECASE)
    return (name[: match.start()], match[0]) if match else (name, ".html")


def file_name(name: str, mime: str, offered: str) -> tuple[str, str]:
    """The extension is that of the name that the server offers, or of the URL, or failing those of the type."""
    suffixes = (match[0] for match in map(_SUFFIX.search, (offered.lower(), name)) if match)
    suffix = next((each for each in suffixes if _suits("." + each.rpartition(".")[2], mime)), mimes.extension(mime))
    return (name[: -len(suffix)] if name.lower().endswith(suffix.lower()) else name), suffix


def is_active(suffix: str) -> bool:
    return bool(mimes.ACTIVE_SUFFIX.fullmatch(suffix))


def _suits(suffix: str, mime: str) -> bool:
    """From file:// the extension alone decides the type, so it must be right where the type matters."""
    implied = mimes.type_of(suffix)
    if implied == mime or (suffix == ".xml" and mime.endswith(("/xml", "+xml")) and "svg" not in mime):
        return True
    if is_active(suffix):
        return False
    if mimes.extension(mime) == ".bin" or (implied.startswith(_PLAYED) and mime.startswith(_PLAYED)):
        return True
    return not mime.startswith(_KNOWN_BY_EXTENSION) and not (suffix[1:].isdecimal() and mime != "text/plain")


def _fitted(folders: list[str], stem: str, suffix: str) -> list[str]:
    safe = [safe_name(folder) for folder in folders]
    if len("/".join(safe).encode()) > _LONGEST_FOLDER:
        whole = "/".join(safe)
        while len("/".join(safe).encode()) > _LONGEST_FOLDER - 9:
            safe.pop()
        safe.append(short_hash(whole))
    return [*safe, safe_name(stem) + suffix]


def layout_candidates(
    resource: Resource, home_hosts: Collection[str], layout: LayoutOptions, publisher: Publisher
) -> Iterator[list[str]]:
    """Endless paths for a resource in this layout, as lists of parts, best first."""
    url, offered = publisher.name(resource.key), publisher.redactor.hide(resource.offered_name)
    if layout.structure and not resource.key.startswith(GENERATED):
        paths = _by_template(resource, url, offered, layout.structure)
    else:
        paths = candidates(resource.kind, resource.key, resource.mime, home_hosts, offered, url)
    if layout.names == "long":
        return paths
    return (_shortened(parts, *_SHORT_NAMES[layout.names], is_first=not number) for number, parts in enumerate(paths))


def _by_template(resource: Resource, url: str, offered: str, structure: str) -> Iterator[list[str]]:
    is_page = resource.mime == "text/html"
    folders, name, query = url_parts(url)
    stem, suffix = _httrack_page_name(name) if is_page else file_name(name, resource.mime, offered)
    if suffix.count(".") > 1:  # the type of a .tar.gz is gz
        stem, suffix = f"{stem}.tar", suffix.removeprefix(".tar")
    fields = _fields(url, query, folders, stem or "index", suffix)
    path = FIELD.sub(partial(_filled, fields, query), templates(structure)[not is_page])
    if is_lower_case(structure):
        path, suffix = path.lower(), suffix.lower()
    *folders, name = path.split("/")
    folders = [each for each in folders if each not in ("", ".")]
    # Whatever the template says, the extension must suit the type.
    stem, suffix = page_name(name) if is_page else (name.removesuffix(suffix), suffix)
    if folders and _is_reserved(folders[0]):
        folders[0] = f"_{safe_name(folders[0])}"
    elif not folders and _is_reserved(stem + suffix):
        stem = f"_{stem}"
    return variants(folders, stem or "index", suffix, resource.key, url)


def _is_reserved(name: str) -> bool:
    return folded(safe_name(name)) in _RESERVED


def _httrack_page_name(name: str) -> tuple[str, str]:
    stem, suffix = page_name(name)
    start, dot, end = stem.rpartition(".")
    return start if stem == name and mimes.PAGE_SUFFIX.fullmatch(dot + end) else stem, suffix


def _fields(url: str, query: str, folders: list[str], stem: str, suffix: str) -> dict[str, list[str]]:
    """The value of each %-letter of a template, as the parts of a path."""
    texts = {
        "h": host_folder(url),
        "n": stem,
        "N": stem + suffix,
        "t": suffix[1:],
        "M": _md5(url.partition("://")[2]),
        "Q": query and _md5(query),
        "q": query and _md5(query)[:4],
        "k": query and f"?{query}",
        "r": url.partition(":")[0],
        "%": "%",
    }
    return {letter: [text] for letter, text in texts.items()} | {"p": ["", *folders]}


def _md5(text: str) -> str:
    return md5(text.encode(), usedforsecurity=False).hexdigest()


def _filled(fields: dict[str, list[str]], query: str, field: re.Match[str]) -> str:
    parts = [_parameter(field["parameter"], query)] if field["parameter"] else fields[field["letter"]]
    if field["short"]:
        parts = [fields["n"][0][:8] + "." + fields["t"][0]] if field["letter"] == "N" else [each[:8] for each in parts]
    return "/".join(part.replace("/", "_") for part in parts)


def _parameter(field: str, query: str) -> str:
    name, before, after, empty, absent, *_ = [*field.split(":"), *[""] * 4]
    value = dict(parse_qsl(query, keep_blank_values=True)).get(name)
    return absent if value is None else before + (value or empty) + after


def _shortened(parts: list[str], longest_stem: int, longest_folder: int, *, is_first: bool) -> list[str]:
    stem, _, extension = parts[-1].rpartition(".")
    short = _capitals(extension)[:3]
    if is_active(f".{short}") and not is_active(f".{extension}"):
        short = "BIN"
    stem = _capitals(stem)[:longest_stem]
    if not is_first:
        stem = stem[: longest_stem - 5] + short_hash("/".join(parts))[:5].upper()
    folders = (safe_name(_capitals(folder)[:longest_folder]) for folder in parts[:-1])
    return [*folders, f"{safe_name(stem)}.{short}"]


def _capitals(text: str) -> str:
    return re.sub("[^A-Z0-9]", "_", text.upper())
