"""File names by HTTrack's rules, for --structure and --names. They are made safe by `names.py` like any other."""

import re
from collections.abc import Collection, Iterator
from functools import partial
from hashlib import md5
from urllib.parse import parse_qsl

from kage_py.mimes import PAGE_SUFFIX
from kage_py.mirror import names
from kage_py.mirror.names import OWN_FOLDER
from kage_py.options.output import FIELD, LayoutOptions, is_lower_case, templates
from kage_py.records import GENERATED, Resource
from kage_py.redaction.redactor import Publisher

_LONGEST = {"dos": (8, 8), "iso9660": (27, 31)}  # of a stem, and of a folder
_RESERVED = (OWN_FOLDER, "cookies.txt", "hts-log.txt", "hts-cache")  # the next run would take them for its own


def candidates(
    resource: Resource, home_hosts: Collection[str], layout: LayoutOptions, publisher: Publisher
) -> Iterator[list[str]]:
    """Endless paths for a resource in this layout, as lists of parts, best first."""
    url, offered = publisher.name(resource.key), publisher.redactor.hide(resource.offered_name)
    if layout.structure and not resource.key.startswith(GENERATED):
        paths = _by_template(resource, url, offered, layout.structure)
    else:
        paths = names.candidates(resource.kind, resource.key, resource.mime, home_hosts, offered, url)
    if layout.names == "long":
        return paths
    return (_shortened(parts, *_LONGEST[layout.names], is_first=not number) for number, parts in enumerate(paths))


def _by_template(resource: Resource, url: str, offered: str, structure: str) -> Iterator[list[str]]:
    is_page = resource.mime == "text/html"
    folders, name, query = names.url_parts(url)
    stem, suffix = _page_name(name) if is_page else names.file_name(name, resource.mime, offered)
    if suffix.count(".") > 1:  # the type of a .tar.gz is gz
        stem, suffix = f"{stem}.tar", suffix.removeprefix(".tar")
    fields = _fields(url, query, folders, stem or "index", suffix)
    path = FIELD.sub(partial(_filled, fields, query), templates(structure)[not is_page])
    if is_lower_case(structure):
        path, suffix = path.lower(), suffix.lower()
    *folders, name = path.split("/")
    folders = [each for each in folders if each not in ("", ".")]
    # Whatever the template says, the extension must suit the type.
    stem, suffix = names.page_name(name) if is_page else (name.removesuffix(suffix), suffix)
    if folders and _is_reserved(folders[0]):
        folders[0] = f"_{names.safe_name(folders[0])}"
    elif not folders and _is_reserved(stem + suffix):
        stem = f"_{stem}"
    return names.variants(folders, stem or "index", suffix, resource.key, url)


def _is_reserved(name: str) -> bool:
    return names.folded(names.safe_name(name)) in _RESERVED


def _page_name(name: str) -> tuple[str, str]:
    stem, suffix = names.page_name(name)
    start, dot, end = stem.rpartition(".")
    return start if stem == name and PAGE_SUFFIX.fullmatch(dot + end) else stem, suffix


def _fields(url: str, query: str, folders: list[str], stem: str, suffix: str) -> dict[str, list[str]]:
    """The value of each %-letter of a template, as the parts of a path."""
    texts = {
        "h": names.host_folder(url),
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
    if names.is_active(f".{short}") and not names.is_active(f".{extension}"):
        short = "BIN"
    stem = _capitals(stem)[:longest_stem]
    if not is_first:
        stem = stem[: longest_stem - 5] + names.short_hash("/".join(parts))[:5].upper()
    folders = (names.safe_name(_capitals(folder)[:longest_folder]) for folder in parts[:-1])
    return [*folders, f"{names.safe_name(stem)}.{short}"]


def _capitals(text: str) -> str:
    return re.sub("[^A-Z0-9]", "_", text.upper())
