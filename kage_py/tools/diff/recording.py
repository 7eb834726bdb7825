"""What `diff` needs of the recording of a page's controls. rewrite/replay.js says what its fields mean."""

import json
from collections.abc import Iterator
from typing import Any

from kage_py.rewrite.html import Document
from kage_py.rewrite.sanitize import RECORDING

_NODE = "data-kage-node"


class Recording:
    """It leaves out what happens to elements that the document no longer has."""

    def __init__(self, document: Document) -> None:
        script = document.tree.css_first(f"script[{RECORDING}]")
        self._records = list(_records(script.attrs.sget(RECORDING))) if script else []
        self._document = document

    def _nodes(self) -> set[str]:
        return {each.attrs.sget(_NODE) for each in self._document.select(f"[{_NODE}]")} if self._records else set()

    def count_controls(self) -> int:
        nodes = self._nodes()
        return sum(str(each["node"]) in nodes for each in self._records if not each.keys() & {"order", "from"})

    def texts(self) -> list[str]:
        """Text that a control puts in place of other text is in no element."""
        nodes = self._nodes()
        items = (item for each in self._records if str(each["node"]) in nodes for item in _listed(each, "order"))
        return list(dict.fromkeys(" ".join(item.split()) for item in items if isinstance(item, str) and item.strip()))

    def orphans(self) -> set[str]:
        """A selector for each recorded part that would go into, or lend its attributes to, an element that is gone."""
        nodes = self._nodes()
        steps = (each for each in self._records if str(each["node"]) not in nodes)
        parts = (part for step in steps for part in (*_listed(step, "added"), step.get("from"), step.get("to")))
        return {f'[{_NODE}="{part}"]' for part in parts if type(part) is int and str(part) in nodes}


def _records(text: str) -> Iterator[dict[str, Any]]:
    """Every control and every step, however deep. A mirror may be anyone's, so no shape is taken for granted."""
    try:
        waiting = [json.loads(text)]
    except (ValueError, RecursionError):
        return
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict) and "node" in value:
            yield value
        if isinstance(value, dict | list):
            waiting += reversed(value.values() if isinstance(value, dict) else value)


def _listed(record: dict[str, Any], name: str) -> list[object]:
    return items if isinstance(items := record.get(name), list) else []
