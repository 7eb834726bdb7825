"""What a crawl takes in: which URLs, how far from the seeds, and up to what sizes."""

import re
from dataclasses import dataclass
from urllib.parse import unquote

from kage_py import mimes
from kage_py.options.declare import one_line, option, pick, whole
from kage_py.options.rules import rule_file, rule_list
from kage_py.options.url_list import url_list_file
from kage_py.quantities import parse_duration, parse_size

_STANDARD_TYPES = "php2,php3,php4,php,cgi,asp,jsp,pl,cfm,nsf=text/html"


def _url_path(value: object) -> str:
    path = re.sub(r"^https?://[^/]*/?", "/", one_line(value), flags=re.IGNORECASE)
    if "*" in path or "?" in path:
        raise ValueError(f"{value!r} is not a path such as /docs; wildcards and queries are not supported")
    return "/" + unquote(path).lstrip("/")


def _parameter_name(value: object) -> str:
    if re.search("[=?&#]", name := one_line(value)):
        raise ValueError(f"{value!r} is not the name of one parameter, such as sort")
    return name


@dataclass(frozen=True)
class ScopeOptions:
    url_list: tuple[str, ...] | None = option(
        "Start also from the URLs in this file, one a line.", None, url_list_file, "FILE"
    )
    scope_prefix: tuple[str, ...] = option(
        "Crawl only at and below this path, and start there too.", (), _url_path, "PATH", shapes_crawl=True
    )
    exclude: tuple[str, ...] = option("Skip this path and all below it.", (), _url_path, "PATH", shapes_crawl=True)
    filter: tuple[str, ...] = option(
        "Admit (+) or refuse (-) what matches, in HTTrack's language.", (), rule_list, "RULE", shapes_crawl=True
    )
    filter_file: tuple[str, ...] = option("Read filter rules from this file.", (), rule_file, "FILE", shapes_crawl=True)
    subdomains: bool = option("Also crawl the subdomains of the site.", shapes_crawl=True)
    max_pages: int = option("Stop after saving this many pages; 0 is unlimited.", 0, whole(0), "N", short="p")
    max_depth: int = option("Go at most this many links from a seed; 0 is unlimited.", 0, whole(0), "N", short="d")
    no_follow: bool = option("Save only the given URLs and their assets.")
    follow_nofollow: bool = option("Treat links marked rel=nofollow like any others.", shapes_crawl=True)
    ignore_param: tuple[str, ...] = option(
        "Take this parameter out of links to pages; * is any text.", (), _parameter_name, "NAME", shapes_crawl=True
    )
    keep_param: tuple[str, ...] = option(
        "Save every page with this parameter, whatever it shows.", (), _parameter_name, "NAME", shapes_crawl=True
    )
    keep_views: bool = option("Save every sort order, filter and other view of a page.", shapes_crawl=True)
    no_profile: bool = option("Use no knowledge of applications such as MediaWiki or WordPress.", shapes_crawl=True)
    allow_action: tuple[str, ...] = option(
        "Request this URL or path although it seems to change the site; * is any text.",
        (),
        one_line,
        "PATTERN",
        shapes_crawl=True,
    )
    keep_walls: bool = option("Save login and challenge pages as they are, and do not fail them.", shapes_crawl=True)
    meta_robots: bool = option("Obey noindex and nofollow in robots meta tags and X-Robots-Tag.", shapes_crawl=True)
    no_robots: bool = option("Ignore robots.txt.", shapes_crawl=True)
    no_sitemap: bool = option("Do not look for pages in sitemaps.", shapes_crawl=True)
    max_file_size: int = option(
        "Larger linked files, video and audio stay live links; 0 is unlimited.", "100MB", parse_size, "SIZE"
    )

    @property
    def depth_limit(self) -> int | None:
        return 0 if self.no_follow else self.max_depth or None


@dataclass(frozen=True)
class TravelOptions:
    travel: str = pick(
        "Which way links may lead from the folder of a seed.", "both", "down", "up", "same", shapes_crawl=True
    )
    reach: str = pick(
        "Follow links to every host with the seed's domain or top-level domain, or to any.",
        *("host", "domain", "tld", "web"),
        shapes_crawl=True,
    )
    external_depth: int = option(
        "Follow links that leave the scope for this many hops.", 0, whole(0), "N", shapes_crawl=True
    )
    near: bool = option("Also save the files outside the scope that a page links to.", shapes_crawl=True)
    mirror_links: bool = option("Also crawl the other sites that the seed pages link to.", shapes_crawl=True)
    script_links: str = pick(
        "Also follow addresses in the text of a page's inline scripts, or of its script files too.",
        *("none", "inline", "all"),
        shapes_crawl=True,
    )


def assumed_types(text: str) -> dict[str, str]:
    """The type for each extension or file name."""
    assumed: dict[str, str] = {}
    for part in filter(str.strip, (_STANDARD_TYPES if text == "standard" else text).split(";")):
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
