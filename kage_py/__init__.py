"""Clone a website, as a browser renders it, into a script-free folder that works offline."""

from kage_py.api.check import check
from kage_py.api.clone import clone, clone_async
from kage_py.api.diff import diff
from kage_py.api.explain import explain
from kage_py.api.login import login
from kage_py.api.open_url import open_url
from kage_py.api.pack import pack
from kage_py.api.rebuild import rebuild
from kage_py.api.trawl import get_file_links, get_links, trawl
from kage_py.api.verify import verify
from kage_py.errors import BrowserError, KageError, SeedError, StoreError, UsageError
from kage_py.export.result import Pack
from kage_py.records import Changes, Explanation, Problem, Progress, Rebuilt, Result, UrlRecord
from kage_py.tools.check.results import Finding, LinkReport, Subject
from kage_py.tools.diff.results import Diff, Difference, Hunk, Status
from kage_py.tools.results import Check, Fault, Verdict, Verification
from kage_py.tools.trawl.orders import Haul, Link
from kage_py.tools.trawl.resource import UrlResource
from kage_py.tools.trawl.schemes import FetchError, Scheme, register_scheme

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
