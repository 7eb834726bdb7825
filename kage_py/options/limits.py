"""How much a run may take, and of what."""

import re
from dataclasses import dataclass

from kage_py import mimes
from kage_py.options.declare import option
from kage_py.options.values import one_line
from kage_py.quantities import parse_duration, parse_size

_STANDARD = "php2,php3,php4,php,cgi,asp,jsp,pl,cfm,nsf=text/html"


def assumed_types(text: str) -> dict[str, str]:
    """The type for each extension or file name."""
    assumed: dict[str, str] = {}
    for part in filter(str.strip, (_STANDARD if text == "standard" else text).split(";")):
        names, _, mime = (each.strip() for each in part.lower().partition("="))
        if not names or not mimes.is_well_formed(mime):
            raise ValueError(f"{part!r} is not EXTENSIONS=TYPE, such as php,cgi=text/html")
        assumed |= {name.lstrip("."): mime for name in re.split(r"[,\s]+", names)}
    return assumed


def _assumption(value: object) -> str:
    assumed_types(text := one_line(value))
    return text


@dataclass(frozen=True)
class LimitOptions:
    max_html_size: int = option(
        "Leave out pages with more HTML than this; 0 is unlimited.", 0, parse_size, "SIZE", shapes_crawl=True
    )
    max_asset_size: int = option(
        "Leave out larger pictures, fonts and styles; 0 is unlimited.", 0, parse_size, "SIZE", shapes_crawl=True
    )
    max_total_size: int = option("Stop after receiving this much in one run; 0 is unlimited.", 0, parse_size, "SIZE")
    max_time: float = option("Stop after crawling this long in one run; 0 is unlimited.", 0, parse_duration, "DURATION")
    pause_after: int = option(
        "Each time this much has arrived, wait until you delete a lock file; 0 is never.", 0, parse_size, "SIZE"
    )
    follow_traps: bool = option("Follow links even into what looks like an endless series of URLs.", shapes_crawl=True)
    only_pages: bool = option("Save no assets and no linked files.", shapes_crawl=True)
    pages_first: bool = option("Save assets and linked files only once all pages are saved.")
    assume: tuple[str, ...] = option(
        "Take these extensions for this type, as in php,cgi=text/html.", (), _assumption, "RULE", shapes_crawl=True
    )
    trust_extensions: bool = option("Believe a known extension over the type that the server names.", shapes_crawl=True)
