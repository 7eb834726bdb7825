"""What --fail-on and --expect-text ask of a run."""

import unicodedata
from collections.abc import Iterator, Sequence

from kage_py import urls
from kage_py.options import Options
from kage_py.policy.link_status import LinkStatus, error_of, judge
from kage_py.policy.scope import Scope
from kage_py.quantities import count
from kage_py.records import Result
from kage_py.rewrite.html import Document
from kage_py.rewrite.text import shown_text
from kage_py.store.outcomes import Outcomes
from kage_py.store.store import Store


def unmet(store: Store, options: Options, result: Result) -> Iterator[str]:
    if "broken-links" in options.fail_on and (broken := _count_broken(store, options)):
        yield f"--fail-on broken-links: {count(broken, 'broken link')}"
    if "changes" in options.fail_on and result.changes:
        yield f"--fail-on changes: {count(result.changes.mirror_files, 'file')} changed"
    if "warnings" in options.fail_on and result.warnings:
        yield f"--fail-on warnings: {count(len(result.warnings), 'warning')}"


def _count_broken(store: Store, options: Options) -> int:
    """By the rules of `check`."""
    origins = (*store.state.seeds, *store.state.twins)
    is_ours, outcomes = Scope(map(urls.host, origins), options).is_first_party, Outcomes(store)
    return outcomes.missing_scripts() + sum(
        judge(error_of(*ending), is_own=is_ours(url), external=False).status is LinkStatus.BROKEN
        for url, referrer, *ending in outcomes.troubles()
        if not urls.is_web(referrer) or is_ours(referrer) or is_ours(url)
    )


def absent_texts(store: Store, texts: Sequence[str]) -> list[str]:
    """Only pages of this crawl count: an earlier copy says nothing about the site today."""
    pages = store.resources.fresh_pages()
    while texts and (key := next(pages, None)):
        page = store.resources.get(key, is_asset=False)
        for document in store.resources.with_frames(page) if page else ():
            shown = _squeezed(shown_text(Document(document.body.read().decode(errors="replace"), "")))
            texts = [text for text in texts if _squeezed(text) not in shown]
    return [f"--expect-text: no page shows {text!r}" for text in texts]


def _squeezed(text: str) -> str:
    """Any white space is one space, as is the border between two cells of a table."""
    return " ".join(unicodedata.normalize("NFC", text).replace("\xad", "").replace(" | ", " ").split())
