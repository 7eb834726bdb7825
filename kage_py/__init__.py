"""Clone a website, as a browser renders it, into a script-free folder that works offline."""

from kage_py.api import (
    check,
    clone,
    clone_async,
    diff,
    explain,
    get_file_links,
    get_links,
    login,
    open_url,
    pack,
    rebuild,
    trawl,
    verify,
)
from kage_py.errors import BrowserError, KageError, SeedError, StoreError, UsageError
from kage_py.export import Pack
from kage_py.records import Changes, Explanation, Problem, Progress, Rebuilt, Result, UrlRecord
from kage_py.tools.check.report import Finding, LinkReport, Subject
from kage_py.tools.diff.report import Diff, Difference, Hunk, Status
from kage_py.tools.open_url import FetchError, Scheme, UrlResource, register_scheme
from kage_py.tools.trawl.options import Haul, Link
from kage_py.tools.verify.report import Check, Fault, Verdict, Verification

__all__ = [
    "BrowserError",
    "Changes",
    "Check",
    "Diff",
    "Difference",
    "Explanation",
    "Fault",
    "FetchError",
    "Finding",
    "Haul",
    "Hunk",
    "KageError",
    "Link",
    "LinkReport",
    "Pack",
    "Problem",
    "Progress",
    "Rebuilt",
    "Result",
    "Scheme",
    "SeedError",
    "Status",
    "StoreError",
    "Subject",
    "UrlRecord",
    "UrlResource",
    "UsageError",
    "Verdict",
    "Verification",
    "check",
    "clone",
    "clone_async",
    "diff",
    "explain",
    "get_file_links",
    "get_links",
    "login",
    "open_url",
    "pack",
    "rebuild",
    "register_scheme",
    "trawl",
    "verify",
]
