"""The rules that differ between two sets of stylesheets, and whether a page can be affected by each."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, field
from html import unescape
from itertools import groupby
from typing import Any, NamedTuple

import tinycss2

from kage_py.tools.alignment import align
from kage_py.tools.diff.assets import without_hashes
from kage_py.tools.diff.mirrors import OriginMask
from kage_py.tools.diff.results import Aspect, Change
from kage_py.tools.diff.wording import without_data

_GROUPING = ("media", "supports", "layer", "container", "scope", "starting-style")
_URL = re.compile(r"""url\(\s*["']?(?!["']?(?:data:|#))(?:[^"'()]*/)?([^"'()/]*)["']?\s*\)""")
_NAMING_ATTRIBUTE = re.compile(r' (class|id)="([^"]*)"')
_DEEPEST = 20

Sheet = tuple[str, str]  # a name for reports, and the text
_Needs = tuple[frozenset[str], ...]  # for each selector of a list, the classes and ids without which it cannot match


@dataclass(frozen=True, slots=True)
class _Rule:
    selector: str  # after the at-rules around it
    declarations: tuple[str, ...]
    sheet: str = field(compare=False)
    needs: _Needs = field(default=(frozenset(),), compare=False)

    def showing(self, declarations: Iterable[str]) -> tuple[str]:
        body = "; ".join(declarations)
        return (f"{self.selector} {{ {body} }}" if body else self.selector,)


class RuleChange(NamedTuple):
    change: Change
    needs: _Needs

    def may_affect(self, names: Set[str]) -> bool:
        """False only if the rule cannot match in a page that has these names."""
        return any(each <= names for each in self.needs)


def names_in(html: str) -> set[str]:
    """The classes and ids of a saved page, as .name and #name. In quirks mode their case does not matter."""
    found = set(_NAMING_ATTRIBUTE.findall(html))
    return {".#"[kind == "id"] + name for kind, value in found for name in _names(kind, unescape(value).lower())}


def _names(kind: str, value: str) -> list[str]:
    return [value] if kind == "id" else value.split()


def changed_rules(old: Sequence[Sheet], new: Sequence[Sheet], mask: OriginMask) -> list[RuleChange]:
    """Each side is read as one sheet, since a build may move rules from one file to another."""
    before, after = ([rule for name, text in sheets for rule in _parse(name, text, mask)] for sheets in (old, new))
    gone: defaultdict[str, list[_Rule]] = defaultdict(list)
    come: list[_Rule] = []
    for was, now in align(before, after):
        for rule in before[was.start : was.stop]:
            gone[rule.selector].append(rule)
        come += after[now.start : now.stop]
    changes = [_edited(gone[rule.selector].pop(0) if gone[rule.selector] else None, rule) for rule in come]
    return changes + [
        RuleChange(Change(Aspect.STYLE, rule.sheet, rule.showing(rule.declarations)), rule.needs)
        for rules in gone.values()
        for rule in rules
    ]


def _edited(old: _Rule | None, new: _Rule) -> RuleChange:
    """Only the declarations that differ are shown."""
    if old is None:
        return RuleChange(Change(Aspect.STYLE, new.sheet, (), new.showing(new.declarations)), new.needs)
    if old == new:
        return RuleChange(Change(Aspect.STYLE, new.sheet, (), new.showing(["/* moved */"])), new.needs)
    edits = list(align(old.declarations, new.declarations))
    removed = [old.declarations[at] for was, _ in edits for at in was]
    added = [new.declarations[at] for _, now in edits for at in now]
    lines = old.showing(removed) if removed else (), new.showing(added) if added else ()
    return RuleChange(Change(Aspect.STYLE, new.sheet, *lines), new.needs)


def _parse(sheet: str, text: str, mask: OriginMask) -> list[_Rule]:
    """A file is known by its name without hashes. Whether it has changed is a question about assets."""
    text = _URL.sub(lambda url: f'url("{without_hashes(mask.blank_name(url[1]))}")', without_data(text))
    try:
        return list(_rules(tinycss2.parse_stylesheet(text, skip_comments=True), sheet, ()))
    except RecursionError:
        return [_Rule("", (text,), sheet)]


def _rules(nodes: Iterable[Any], sheet: str, around: tuple[str, ...]) -> Iterator[_Rule]:
    for node in nodes:
        if node.type == "qualified-rule":
            selector = " ".join((*around, _text(node.prelude)))
            yield _Rule(selector, _declarations(node.content), sheet, _needs(node.prelude))
        elif node.type == "at-rule" and (keyword := node.lower_at_keyword) != "charset":
            head = (*around, f"@{keyword} {_text(node.prelude)}".rstrip())
            if keyword not in _GROUPING or node.content is None or len(around) > _DEEPEST:
                yield _Rule(" ".join(head), _declarations(node.content or []), sheet)
                continue
            if keyword == "layer":  # it takes its place among the layers, whatever it holds
                yield _Rule(" ".join(head), (), sheet)
            yield from _rules(tinycss2.parse_blocks_contents(node.content), sheet, head)
        elif node.type == "declaration":  # as in @scope
            yield _Rule(" ".join(around), (_statement(node),), sheet)


def _declarations(content: list[Any]) -> tuple[str, ...]:
    """Nested rules and the steps of an animation count as declarations."""
    nodes = tinycss2.parse_blocks_contents(content, skip_whitespace=True)
    return tuple(_statement(node) for node in nodes if node.type != "error")


def _statement(node: Any) -> str:
    if node.type != "declaration":
        return _text([node])
    return f"{node.name}: {_text(node.value)}{' !important' * node.important}"


def _text(tokens: Iterable[Any]) -> str:
    return " ".join(tinycss2.serialize(each for each in tokens if each.type != "error").split())


def _needs(prelude: list[Any]) -> _Needs:
    """What stands in brackets, as in :not(.a), is a token of its own, and so is never required."""
    selectors = (list(tokens) for is_comma, tokens in groupby(prelude, lambda token: token == ",") if not is_comma)
    return tuple(
        frozenset(
            ("#" if token.type == "hash" else ".") + token.value.lower()
            for before, token in zip([None, *tokens], tokens, strict=False)
            if token.type == "hash" or (token.type == "ident" and before == ".")
        )
        for tokens in selectors
    )
