"""What to crawl."""

import os
import re
from dataclasses import dataclass
from urllib.parse import unquote

from kage_py.options.declare import option
from kage_py.options.rules import rule_file, rule_list
from kage_py.options.values import one_line, text_file, whole
from kage_py.quantities import parse_size


def _url_path(value: object) -> str:
    path = re.sub(r"^https?://[^/]*/?", "/", one_line(value), flags=re.IGNORECASE)
    if "*" in path or "?" in path:
        raise ValueError(f"{value!r} is not a path such as /docs; wildcards and queries are not supported")
    return "/" + unquote(path).lstrip("/")


def _url_list(value: str | os.PathLike[str]) -> tuple[str, ...]:
    lines = (line.strip().strip("\ufeff") for line in text_file(value).split("\n"))
    if not (listed := tuple(dict.fromkeys(line for line in lines if line and not line.startswith("#")))):
        raise ValueError(f"{str(value)!r} lists no URL")
    return listed


@dataclass(frozen=True)
class ScopeOptions:
    url_list: tuple[str, ...] | None = option(
        "Start also from the URLs in this file, one a line.", None, _url_list, "FILE"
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
    follow_nofollow: bool = option("Follow links marked rel=nofollow too.", shapes_crawl=True)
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
