"""The user's own rules about URLs: --filter, plain URL patterns, and the types that --assume gives."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple
from urllib.parse import unquote

from kage_py import mimes, urls
from kage_py.options import Options
from kage_py.options.rules import Pattern, Rule, Step, Times, parse_rules
from kage_py.options.scope import assumed_types
from kage_py.records import Response

KB = 1024
_NAMES_SCHEME = re.compile(r".(?:[a-z*]+://|(?:https?|ftp):)", re.IGNORECASE)
_ESCAPES = re.compile(r"(?:%(?!2[356F]|3[DF])[\dA-F]{2})+", re.IGNORECASE)  # but for # % & / = ?, which have a meaning


class FilterMatch(NamedTuple):
    admits: bool
    rule: str = ""  # as it was written; empty if none matched


class FilterResult:
    """What the rules say of one URL."""

    def __init__(self, rules: Sequence[Rule], in_scope: bool) -> None:
        """`rules` are those that match the URL, the last first."""
        self._rules = rules
        self._in_scope = in_scope
        # The decision can change only at these sizes.
        thresholds = {0}
        for rule in rules:
            thresholds |= {rule.pattern.below or 0, 0 if rule.pattern.above is None else rule.pattern.above + 1}
        self._thresholds = sorted(threshold * KB for threshold in thresholds)

    @property
    def by_url(self) -> FilterMatch:
        """The decision before the request, which is to admit if a file of some size could pass."""
        return next(filter(lambda each: each.admits, map(self.by_size, self._thresholds)), None) or self.by_size(0)

    def by_size(self, size: int) -> FilterMatch:
        """For a body of `size` bytes."""
        rule = next((rule for rule in self._rules if rule.pattern.covers(size // KB)), None)
        return FilterMatch(rule.admits, rule.text) if rule else FilterMatch(self._in_scope)

    @property
    def size_rules(self) -> list[str]:
        """The rules that cannot be applied until the size is known, in the order they were given."""
        deciding = takewhile(lambda rule: rule.pattern.has_size, self._rules)
        return [rule.text for rule in deciding][::-1]

    @property
    def largest(self) -> int:
        """The most bytes that could pass, where `by_url` admits; 0 if there is no such limit."""
        limit = 0
        for threshold in reversed(self._thresholds):
            if self.by_size(threshold).admits:
                break
            limit = max(threshold - 1, 0)
        return limit


class Filters:
    """The rules of --filter, on a URL, its size and its type. The last rule that matches decides."""

    def __init__(self, lists: Iterable[str] = ()) -> None:
        """Each of `lists` holds any number of rules, as `rule_list` and `rule_file` return them."""
        rules = list(enumerate(rule for text in lists for rule in parse_rules(text)))
        self._is_empty = not rules
        self.matched: set[str] = set()  # the rules that have matched something, whether or not they decided
        self.mime_rules = [rule.text for _, rule in rules if rule.is_mime]
        self._types = _RuleSet((each for each in rules if each[1].is_mime), self.matched)
        by_url = [each for each in rules if not each[1].is_mime]
        self._with_scheme = _RuleSet((each for each in by_url if _NAMES_SCHEME.match(each[1].text)), self.matched)
        self._addresses = _RuleSet((each for each in by_url if not _NAMES_SCHEME.match(each[1].text)), self.matched)

    def __bool__(self) -> bool:
        return not self._is_empty

    def ruling(self, url: str, in_scope: bool = True) -> FilterResult:
        """`in_scope` decides where no rule does."""
        url = urls.without_credentials(urls.without_fragment(url))
        found: dict[int, Rule] = {}
        for spelling in {url, _readable(url)}:
            found |= self._addresses.matching(spelling.partition("://")[2]) | self._with_scheme.matching(spelling)
        return FilterResult([found[number] for number in sorted(found, reverse=True)], in_scope)

    def by_mime(self, content_type: str) -> FilterMatch:
        """This can only refuse what the URL and the size admit."""
        mime = content_type.partition(";")[0].strip().lower() or "application/octet-stream"
        found = self._types.matching(mime) | self._types.matching(mimes.canonical(mime))
        return FilterMatch(found[max(found)].admits, found[max(found)].text) if found else FilterMatch(True)


class _RuleSet:
    def __init__(self, numbered: Iterable[tuple[int, Rule]], matched: set[str]) -> None:
        self._rules = list(numbered)
        self._matched = matched
        self._wildcards = Wildcards(rule.pattern for _, rule in self._rules)

    def matching(self, text: str) -> dict[int, Rule]:
        """By number, the last matching rule that has no size condition, and the matching rules after it."""
        found, matches = {}, [self._rules[index] for index in self._wildcards.matching(text)] if self._rules else []
        self._matched.update(rule.text for _, rule in matches)
        for number, rule in matches:
            found[number] = rule
            if not rule.pattern.has_size:
                break
        return found


def _readable(url: str) -> str:
    """The URL as an address bar shows it, and so as a user may write it in a rule."""
    if "xn--" in url:
        with suppress(UnicodeError, IndexError):
            name = urls.host(url).partition(":")[0]
            url = url.replace(name, name.encode().decode("idna"), 1)
    return _ESCAPES.sub(lambda escapes: unquote(escapes[0]), url) if "%" in url else url


class Wildcards:
    """Matches many wildcard patterns in one pass over a text. A regular expression would backtrack on `*a*a*a*b`.

    Each step of each pattern is one bit of an integer, set while the text so far could have led up to that step.
    """

    def __init__(self, patterns: Iterable[Pattern]) -> None:
        self._bits: dict[Step, int] = defaultdict(int)
        self._ends: dict[int, int] = {}  # the number of the pattern that ends at a bit
        self._starts = self._finals = self._before_query = self._optional = self._inside_query = 0
        self._moves = lru_cache(maxsize=512)(self._find_moves)
        bit = 0
        for number, pattern in enumerate(patterns):
            self._starts |= 1 << bit
            for step in pattern.steps:
                bit = self._add(step, bit)
            self._ends[bit] = number
            self._finals |= 1 << bit
            self._before_query |= (not pattern.is_anchored) << bit
            bit += 1

    def _add(self, step: Step, bit: int) -> int:
        if step.times is Times.QUERY:
            self._optional |= 1 << bit
            self._inside_query |= 2 << bit
            mark = self._add(Step(r"\?", Times.ONCE), bit)
            return self._add(Step(step.character, Times.ANY), mark)
        self._bits[step] |= 1 << bit
        if step.times is Times.ANY:
            self._optional |= 1 << bit
        return bit + 1

    def _find_moves(self, character: str) -> tuple[int, int]:
        """The steps that `character` completes, and the repeating steps that it stays in."""
        fitting = [step for step in self._bits if re.fullmatch(step.character, character, re.DOTALL)]
        return (
            sum(self._bits[step] for step in fitting if step.times is Times.ONCE),
            sum(self._bits[step] for step in fitting if step.times is Times.ANY),
        )

    def matching(self, text: str) -> Iterator[int]:
        """The numbers of the patterns that match `text`, or `text` up to a question mark. The last comes first."""
        matched, active = 0, self._skip(self._starts)
        for character in text:
            if character == "?":
                matched |= active & self._before_query
            onward, staying = self._moves(character)
            if not (active := self._skip((active & onward) << 1 | active & staying)):
                break
        matched |= active & self._finals
        while matched:
            bit = matched.bit_length() - 1
            matched ^= 1 << bit
            yield self._ends[bit]

    def _skip(self, active: int) -> int:
        """Also set the bits after steps that may match nothing. The carry of the addition skips a row of them."""
        reached = ((active & self._optional) + self._optional) ^ self._optional
        return active | reached ^ (reached & self._inside_query)


class UrlPatterns:
    """Patterns in which only `*` is special."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._patterns = [pattern.replace("[", "[[]").replace("?", "[?]") for pattern in patterns]

    def match(self, url: str) -> bool:
        """A pattern may give the whole URL, or leave out the scheme, or the origin."""
        if not self._patterns:
            return False
        forms = [url, url.partition("://")[2], url.removeprefix(urls.origin(url))]
        return any(fnmatchcase(each, pattern) for pattern in self._patterns for each in (*forms, *map(unquote, forms)))


class TypeOverrides:
    """Replaces the Content-Type that a server gave, for --assume and --trust-extensions."""

    def __init__(self, options: Options) -> None:
        self._types = {name: mime for text in options.assume for name, mime in assumed_types(text).items()}
        self._trusts = options.trust_extensions

    def relabel(self, response: Response) -> Response:
        if not (self._types or self._trusts) or not response.ok or not (mime := self._type(response.url)):
            return response
        charset = response.headers.charset and f"; charset={response.headers.charset}"
        return replace(response, headers=response.headers.plus([("Content-Type", mime + charset)]))

    def _type(self, url: str) -> str:
        path = mimes.url_name(url)
        is_telling = self._trusts and (mimes.may_be_file(url) or "htm" in path.suffix)
        known = mimes.type_of(path.suffix) if is_telling else ""
        return self._types.get(path.name) or self._types.get(path.suffix[1:]) or known
