"""The plain data that passes between packages."""

from kage_py.records.body import Body
from kage_py.records.crawl import HAS_CONTROLS, MADE, Capture, Entry, Kind, Made, Need, Resource, Role, State
from kage_py.records.http import HTML_TYPES, Headers, Lane, Request, Response, Use
from kage_py.records.results import Changes, Explanation, Problem, Progress, Rebuilt, Result, UrlRecord

__all__ = [
    "HAS_CONTROLS",
    "HTML_TYPES",
    "MADE",
    "Body",
    "Capture",
    "Changes",
    "Entry",
    "Explanation",
    "Headers",
    "Kind",
    "Lane",
    "Made",
    "Need",
    "Problem",
    "Progress",
    "Rebuilt",
    "Request",
    "Resource",
    "Response",
    "Result",
    "Role",
    "State",
    "UrlRecord",
    "Use",
]
