"""Compares two mirrors page by page, from their files alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from html import escape
from pathlib import Path

from kage_py.errors import StoreError
from kage_py.mirror.manifest import ManifestEntry, assets_of, read_manifest
from kage_py.mirror.names import relative_url
from kage_py.records import Kind
from kage_py.rewrite.html import Document
from kage_py.rewrite.text import title_of
from kage_py.tools.alignment import align
from kage_py.tools.diff.assets import AssetPair, asset_changes, family_of, pair_assets
from kage_py.tools.diff.changes import ChangeList, ContentDiff
from kage_py.tools.diff.content import PageContent, PageReader
from kage_py.tools.diff.mirrors import ComparedMirror, OriginMask, pair_entries
from kage_py.tools.diff.options import DiffOptions
from kage_py.tools.diff.results import Change, Diff, Difference, Hunk, Status
from kage_py.tools.diff.styles import RuleChange, changed_rules, names_in

_INLINE = "<style>"


@dataclass
class _Version:
    """A page or linked file as one of the mirrors has it."""

    mirror: ComparedMirror
    entry: ManifestEntry
    ignore: Sequence[str]

    @property
    def file(self) -> str:
        return str(self.entry["file"])

    @property
    def is_page(self) -> bool:
        return bool(self.entry["kind"] == Kind.PAGE)

    @cached_property
    def html(self) -> str:
        return self.mirror.read(self.file) if self.is_page else ""

    @property
    def fingerprints(self) -> tuple[str, set[tuple[str, str]]]:
        """Of its own file and of its assets. A page that has not changed at all has the same in both mirrors."""
        mask, fingerprint = self.mirror.mask, self.mirror.fingerprint
        return fingerprint(self.file), {(mask.blank_name(file), fingerprint(file)) for file in assets_of(self.entry)}

    @cached_property
    def assets(self) -> list[str]:
        """Roughly in the order that it uses them."""
        if self.ignore and self.is_page:
            return PageReader(self.mirror, self.ignore).loaded_files(self.file, assets_of(self.entry))
        return sorted(assets_of(self.entry), key=lambda file: self.html.find(self.reference_to(file)))

    def reference_to(self, file: str) -> str:
        return escape(relative_url(self.file.rpartition("/")[0], file))

    def content(self, names: dict[str, str]) -> PageContent:
        return PageReader(self.mirror, self.ignore).read(self.file, self.assets, names)

    def names(self) -> set[str]:
        """The classes and ids in it and in its frames."""
        files = [self.file, *(file for file in self.assets if family_of(file) == "frame")]
        return set[str]().union(*map(names_in, map(PageReader(self.mirror, self.ignore).html, files)))

    def describe(self, status: Status) -> Difference:
        url = self.entry["url"]
        return Difference(status, self.mirror.path(url), url, self.file, title_of(Document(self.html, "")))


class MirrorComparison:
    def __init__(self, old: Path, new: Path, options: DiffOptions) -> None:
        before, after = read_manifest(old), read_manifest(new)
        self._mask = OriginMask(before.seeds[0], after.seeds[0])
        self._folders = old, new
        self.old, self.new = ComparedMirror(old, before, self._mask), ComparedMirror(new, after, self._mask)
        self.old_files: dict[str, str] = {}  # of each page that changed, by its file in the new mirror
        self._options = options
        self._changes = ChangeList()
        self._sheet_changes = lru_cache(maxsize=64)(self._changes_of_sheets)
        self._inline_changes = lru_cache(maxsize=64)(self._changes_of_style_elements)

    def run(self) -> Diff:
        try:
            return self._run()
        except OSError as error:
            raise StoreError(f"cannot read {error.filename}: {error.strerror}") from error

    def _run(self) -> Diff:
        found: dict[str, list[Difference]] = {Kind.PAGE: [], Kind.FILE: []}
        unchanged = 0
        for before, after in pair_entries(self.old, self.new):
            kind = (after or before or {})["kind"]
            if difference := self._difference(before, after):
                found[kind].append(difference)
            else:
                unchanged += kind == Kind.PAGE
        pages, files = (tuple(sorted(each, key=lambda one: (one.path, one.file))) for each in found.values())
        return Diff(*self._folders, pages, files, unchanged, self._changes.changes())

    def _difference(self, before: ManifestEntry | None, after: ManifestEntry | None) -> Difference | None:
        ignore = self._options.ignore
        if not before or not after:
            mirror, status = (self.new, Status.ADDED) if after else (self.old, Status.REMOVED)
            return _Version(mirror, after or before or {}, ignore).describe(status)
        old, new = _Version(self.old, before, ignore), _Version(self.new, after, ignore)
        if old.fingerprints == new.fingerprints:
            return None
        differs = self.old.fingerprint(old.file) != self.new.fingerprint(new.file)
        pairs = pair_assets(self.old, old.assets, self.new, new.assets)
        assets = tuple(sorted(pair.new or pair.old for pair in pairs if pair.differs))
        if not new.is_page:
            is_reported = differs or (assets and not self._options.text_only)
            return replace(new.describe(Status.CHANGED), assets=assets) if is_reported else None
        text, changes = self._compare_pages(old, new, pairs)
        if not changes:
            return None
        page = replace(new.describe(Status.CHANGED), text=text, markup=differs, assets=assets)
        self.old_files[new.file] = old.file
        for change in changes:
            self._changes.add(change, page.path)
        return page

    def _compare_pages(
        self, old: _Version, new: _Version, pairs: list[AssetPair]
    ) -> tuple[tuple[Hunk, ...], list[Change]]:
        before = after = PageContent()
        if not _differ_only_in_names(old, new, pairs):
            renamed = {pair.old: self.new.path_of_file(pair.new) for pair in pairs if pair.old and pair.new}
            before, after = old.content(renamed), new.content({})
        content = ContentDiff(before, after, self._mask)
        if self._options.text_only:
            return content.text, list(content.text_changes())
        differing = [pair for pair in pairs if pair.differs]
        others = [pair for pair in differing if pair.family not in ("style", "frame")]
        rules = [
            *self._sheet_changes(tuple(pair for pair in differing if pair.family == "style")),
            *self._inline_changes(tuple(before.styles), tuple(after.styles)),
        ]
        changes = [*content.changes(), *asset_changes(self.old, self.new, others), *self._in_use(rules, old, new)]
        return content.text, changes

    def _in_use(self, rules: list[RuleChange], old: _Version, new: _Version) -> Iterator[Change]:
        """The changes of those rules that may affect the page. The others are listed, but not for this page."""
        names = old.names() | new.names() if rules else set()
        for rule in rules:
            if rule.may_affect(names):
                yield rule.change
            else:
                self._changes.add(rule.change, None)

    def _changes_of_sheets(self, pairs: tuple[AssetPair, ...]) -> list[RuleChange]:
        old = [(self.old.path_of_file(pair.old), self.old.read(pair.old)) for pair in pairs if pair.old]
        new = [(self.new.path_of_file(pair.new), self.new.read(pair.new)) for pair in pairs if pair.new]
        return changed_rules(old, new, self._mask)

    def _changes_of_style_elements(self, old: tuple[str, ...], new: tuple[str, ...]) -> list[RuleChange]:
        edits = list(align(old, new))  # which spares parsing those that are the same
        before = [(_INLINE, old[at]) for was, _ in edits for at in was]
        return changed_rules(before, [(_INLINE, new[at]) for _, now in edits for at in now], self._mask)


def _differ_only_in_names(old: _Version, new: _Version, pairs: list[AssetPair]) -> bool:
    """A new build may rename one stylesheet in every page. That is told without parsing them."""
    if any(pair.differs and pair.family == "frame" for pair in pairs):
        return False
    html = old.html
    for pair in pairs:
        if pair.old and pair.new and pair.old != pair.new:
            html = html.replace(old.reference_to(pair.old), new.reference_to(pair.new))
    return old.mirror.mask.blank_markup(html) == new.mirror.mask.blank_markup(new.html)
