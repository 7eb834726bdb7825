"""Every option, declared once. The command line, the Python API and the reference page derive from this."""

import difflib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from kage_py.errors import UsageError
from kage_py.options.declare import Declaration, parse_flag
from kage_py.options.network import FlowOptions, NetworkOptions
from kage_py.options.output import LayoutOptions, OutputOptions
from kage_py.options.rendering import RenderingOptions
from kage_py.options.scope import LimitOptions, ScopeOptions, TravelOptions


@dataclass(frozen=True)
class Options(
    FlowOptions,
    NetworkOptions,
    RenderingOptions,
    LimitOptions,
    TravelOptions,
    ScopeOptions,
    LayoutOptions,
    OutputOptions,
):
    """All the options of a crawl. A dataclass takes its bases in reverse, so the help begins with OutputOptions."""

    def __post_init__(self) -> None:
        """Each group checks that its own options agree."""
        for group in Options.__bases__:
            if hasattr(group, "__post_init__"):
                group.__post_init__(self)


DECLARATIONS: dict[str, Declaration] = {each.name: each.metadata["declaration"] for each in fields(Options)}
_TITLES = {
    OutputOptions: "Output",
    LayoutOptions: "Layout",
    ScopeOptions: "Scope",
    TravelOptions: "Travel",
    LimitOptions: "Sizes and types",
    RenderingOptions: "Rendering",
    NetworkOptions: "Network",
    FlowOptions: "Flow",
}
GROUPS: dict[str, list[str]] = {title: [each.name for each in fields(group)] for group, title in _TITLES.items()}
"""The names of the options under each heading."""
MOST_USED = (
    "out",
    "dry_run",
    "scope_prefix",
    "exclude",
    "max_pages",
    "no_follow",
    "search",
    "scroll",
    "remove",
    "storage_state",
    "no_robots",
    "retry_failed",
)
"""The options that the help of `kage clone` and the reference page lead with."""


def parse_options(given: Mapping[str, object]) -> Options:
    """Check and convert options as a user wrote them. None stands for the default."""
    values: dict[str, Any] = {}
    for name, value in given.items():
        if name not in DECLARATIONS:
            hints = [f"; did you mean {close!r}?" for close in difflib.get_close_matches(name, DECLARATIONS, 1)]
            raise UsageError(f"unknown option {name!r}{''.join(hints)}")
        if value is not None:
            values[name] = parse_flag(name, DECLARATIONS[name].convert, value)
    return Options(**values)
