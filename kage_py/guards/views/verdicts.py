"""What a visit tells about its page, and what is decided about pages and links."""

from enum import IntEnum
from typing import NamedTuple

from kage_py.guards import traps
from kage_py.policy.robots import page_directives
from kage_py.reasons import Cause, Reason
from kage_py.records.visit import ContentDigest, Page

_SEEN = Cause.VIEW | Cause.SEEN
DUPLICATE = Reason("shows the same as a saved page, where its links lead", _SEEN)
SORTED = Reason("a sort order that shows nothing new", _SEEN)
COMBINATION = Reason("a combination of parameters that show nothing new", Cause.VIEW)
SAMPLED = Reason(COMBINATION, _SEEN)
BLANK_DATE = Reason("a page of a calendar that differs only in its date, and leads to nothing", _SEEN)
UNINDEXED = Reason("a view that the site marks noindex and nofollow", _SEEN)
LIKE_UNINDEXED = Reason("like other views that the site marks noindex and nofollow", Cause.VIEW)


class Signals(NamedTuple):
    """What a visit tells about its page."""

    digest: ContentDigest | None = None  # only for a whole page with a query
    canonical: str = ""  # the key that it names, if that is another
    is_noindex: bool = False
    is_nofollow: bool = False
    must_stay: bool = False  # it is a file, or incomplete, or the mirror has an earlier copy
    undated: str = ""  # for a calendar with a query, a hash of what it shows besides its date

    @classmethod
    def of(cls, page: Page, has_earlier_copy: bool) -> "Signals":
        capture, parsed, robots = page.capture, page.capture.main.parsed, page_directives(page.robots)
        is_whole = not (capture.is_file or capture.failure)
        canonical = parsed.canonical if parsed.canonical != capture.key else ""
        digest = parsed.digest if is_whole else None
        if digest and not canonical:
            digest = digest._replace(parts=[])  # they are only compared with those of the canonical page
        must_stay, undated = has_earlier_copy or not is_whole, traps.undated_hash(page) if digest else ""
        return cls(digest, canonical, "noindex" in robots, "nofollow" in robots, must_stay, undated)


class Omission(NamedTuple):
    """A URL that gets no copy."""

    key: str
    reason: str
    stand_in: str = ""  # the saved page that links to it lead to


class Verdict(NamedTuple):
    is_content: bool = True  # then each of its links is looked at
    is_new: bool = True
    omission: Omission | None = None
    repeated_links: frozenset[str] = frozenset()  # a saved page has them too, but for a made-up value


class Hold(IntEnum):
    """How long a link waits. The store keeps these numbers."""

    NONE = 0
    UNTIL_CONTENT_IS_DONE = 1
    UNTIL_LAST = 2
