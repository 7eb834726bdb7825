"""How the mirror's files are named and linked, and what it holds besides the site."""

import re
from dataclasses import dataclass

from kage_py.options.declare import one_line, option, pick

FIELD = re.compile(r"%(?:(?P<short>s?)(?P<letter>[hpnNtMQqkr%])|\[(?P<parameter>[^\]]+)\])")
_NAME = "%n%q.%t"
_WORDS = {"hosts": "0", "paths": "100", "flat": "1003"}
# HTTrack's -N numbers: the units choose the folders of pages and of other files, and the hundreds choose the root.
_FOLDERS = {1: ("", "images/"), 2: ("html/", "images/"), 3: ("", ""), 4: ("", "%t/"), 5: ("html/", "%t/")}
_ROOTS = {0: "web/", 100: "%h/", 1000: ""}
_PRESETS = {
    **{
        str(hundreds + number): (root + pages + _NAME, root + others + _NAME)
        for hundreds, root in _ROOTS.items()
        for number, (pages, others) in _FOLDERS.items()
    },
    **{str(hundreds + 99): (f"{root}%sM.%t",) * 2 for hundreds, root in _ROOTS.items()},
    "0": (f"%h%p/{_NAME}",) * 2,
    "100": (f"%p/{_NAME}",) * 2,
}


def structure(value: object) -> str:
    """Check the value of --structure: a word, one of HTTrack's numbers, or a template."""
    text = one_line(str(value))
    if _WORDS.get(text.lower(), text) in _PRESETS:
        return text.lower()
    if "%" not in text:
        numbers = ", ".join(sorted(_PRESETS, key=int))
        raise ValueError(f"{text!r} is not {', '.join(_WORDS)}, a template with % fields, or one of {numbers}")
    if unknown := re.search("%.?", FIELD.sub("", text)):
        raise ValueError(f"{unknown[0]!r} is no field; there are %h %p %n %N %t %M %Q %q %k %r and %[parameter]")
    return text


def templates(chosen: str) -> tuple[str, ...]:
    """The template for pages, and the one for all other files."""
    return _PRESETS.get(_WORDS.get(chosen, chosen), (chosen, chosen))


def is_lower_case(chosen: str) -> bool:
    """As in HTTrack, the presets that drop the site's folders also put names in lower case."""
    return chosen.isdecimal() and chosen not in ("0", "100")


def _footer(value: object) -> str:
    if "<script" in str(value).lower():
        raise ValueError("a mirror holds no scripts")
    return "" if value == "" else one_line(value)


@dataclass(frozen=True)
class LayoutOptions:
    search: bool = option("Add a search page and a list of all pages, which work offline.")
    structure: str | None = option(
        "Name files by hosts, paths or flat, by a number of HTTrack's, or by a template such as %h%p/%n%q.%t.",
        None,
        structure,
        "LAYOUT",
    )
    names: str = pick("Shorten names to capitals, for DOS or a CD.", "long", "dos", "iso9660")
    links: str = pick(
        "Links lead to the copy, to the live URL, to its path, or stay as written.",
        *("relative", "absolute", "rooted", "original"),
    )
    link_queries: bool = option("Keep the query of a link after the name of its file.")
    replace_external: bool = option("Lead links to what was not copied to a notice, in place of the live site.")
    error_pages: bool = option("Lead links that met an HTTP error to a page that names it.")
    footer: str | None = option(
        "End each page with this text or HTML. Up to three %s stand for its host, path and date.", None, _footer, "TEXT"
    )
    no_index: bool = option("Write no index.html that leads to the seeds.")
    only_files: bool = option("Read the pages for their links, and write only linked files and assets.")
    keep_deleted: bool = option("Do not bring back the files that you have deleted from the mirror.")
