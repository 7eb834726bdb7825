"""The plain data that passes between packages."""

from kage_py.records.crawl import (
    GENERATED,
    HAS_CONTROLS,
    AssetRef,
    Entry,
    GeneratedAsset,
    Kind,
    Resource,
    Role,
    Snapshot,
    State,
)
from kage_py.records.http import HTML_TYPES, Body, Headers, Priority, Request, ResourceType, Response
from kage_py.records.results import Changes, Explanation, Problem, Progress, Rebuilt, Result, UrlRecord
from kage_py.records.summary import LiveLinks, SkipGroup, Suggestion, UrlGroup

__all__ = [
    "GENERATED",
    "HAS_CONTROLS",
    "HTML_TYPES",
    "AssetRef",
    "Body",
    "Changes",
    "Entry",
    "Explanation",
    "GeneratedAsset",
    "Headers",
    "Kind",
    "LiveLinks",
    "Priority",
    "Problem",
    "Progress",
    "Rebuilt",
    "Request",
    "Resource",
    "ResourceType",
    "Response",
    "Result",
    "Role",
    "SkipGroup",
    "Snapshot",
    "State",
    "Suggestion",
    "UrlGroup",
    "UrlRecord",
]
