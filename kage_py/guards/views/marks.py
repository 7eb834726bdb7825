"""What the crawl has noted about pages, paths and parameters."""

from enum import StrEnum

from kage_py.queries import Address
from kage_py.rewrite.digest import long_hash
from kage_py.store.evidence import Evidence


class Mark(StrEnum):
    """The store keeps hashes of these words."""

    # About a page.
    NEW = "new"  # it showed something that no page before it had
    NOINDEX = "noindex"
    SAMPLE = "sample"  # it is looked at on behalf of others
    SELECTION = "selection"  # it begins a list, such as a category, and was looked at for its own sake
    WAY_BACK = "way back"  # a link that hands on its address has been looked at
    UNDATED = "undated"  # with a hash of what it shows besides its date
    HAS_UNINDEXED_VIEW = "has unindexed view"
    CAME_AGAIN = "came again"  # under another value of some parameter, and with other values in its links
    # About a path.
    LEVEL = "level"  # with a parameter's name, and then also with the names that it was first added to
    LINKED = "linked"
    HAS_VARIANTS = "has variants"
    # About one value of a parameter, on one path.
    TRIED = "tried"
    VIEW = "view"  # by itself it showed nothing new


class Marks:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence

    def add(self, mark: Mark, *about: str) -> bool:
        """False if that was known."""
        return bool(self._evidence.add([long_hash(mark, *about)]))

    def has(self, mark: Mark, *about: str) -> bool:
        return self._evidence.has(long_hash(mark, *about))

    def add_to_choices(self, mark: Mark, own: Address) -> None:
        self._evidence.add(long_hash(mark, own.path, choice) for choice in own.choices())

    def all_choices_have(self, mark: Mark, own: Address) -> bool:
        return all(self.has(mark, own.path, choice) for choice in own.choices())
