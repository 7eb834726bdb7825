"""Parameters whose value a site makes up for each link, as `?r=482913` is made up to defeat a cache."""

import re
from collections.abc import Iterable

from kage_py import urls
from kage_py.guards.views.marks import Mark, Marks
from kage_py.queries import Address, address
from kage_py.store.evidence import Evidence

LEAST_PAGES = 3
_MAY_BE_STAMP = re.compile(r"\d[\d.]{3,}|(?=.*\d)\w{4,15}")  # longer ids are left to the trap detector


class Stamps:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._marks = Marks(evidence)

    def in_links(self, variant: str, twin: str, links: Iterable[str]) -> dict[str, Address]:
        """The links that have a stamp, each with only that. Call for pages that differ in nothing but their links."""
        own = address(variant)
        names = {name for name, _ in _candidates(own).added_to(address(twin)).pairs if self._proves(own, name)}
        found = {link: _candidates(address(link)).only(lambda pair: pair[0] in names) for link in links}
        return {link: stamps for link, stamps in found.items() if stamps.pairs}

    def _proves(self, own: Address, name: str) -> bool:
        """Counts one more page that came again under another value."""
        kind, page = f"stamp {urls.host(own.path)} {name}", own.only(lambda pair: pair[0] != name)
        self._evidence.count(kind, looks=self._marks.add(Mark.CAME_AGAIN, str(page), name))
        return self._evidence.tally(kind).looks >= LEAST_PAGES


def _candidates(own: Address) -> Address:
    return own.without_paging().only(lambda pair: _MAY_BE_STAMP.fullmatch(pair[1]))
