"""What a visit to one URL brings: its redirects, the capture of the page, and the page's links."""

import re
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self
from urllib.parse import urlsplit

from kage_py import reasons, urls
from kage_py.errors import Failed, UrlError
from kage_py.reasons import Action
from kage_py.records.crawl import AssetRef, Entry, Kind, Move, PageReads, Resource
from kage_py.records.http import Request, ResourceType, Response

_HARMLESS = "harmless: "
_SERIAL = re.compile(r"(?<![\w-])(?=[\w-]*\d)[\w-]+")  # an id, a version or a token


class ContentDigest(NamedTuple):
    """Hashes of what a page shows: its text, the values of its fields, its pictures and where it links."""

    whole: int
    unordered: int  # the same for any order of those
    link_order: int
    parts: list[int]  # each of those
    facts: list[int]  # the same without numbers, and without what the page repeats from its query
    figures: list[int]  # the numbers
    offers: list[int]  # each parameter in its links, with its value
    targets: Sequence[int] = ()  # its links, without sort order, page number and way back


@dataclass
class ParsedPage:
    """What one parse found. For a stylesheet or an SVG file, only the first few fields are filled."""

    referrer: str
    encoding: str = "utf-8"
    links: dict[str, str] = field(default_factory=dict)  # crawl key to URL as first linked, in document order
    needs: dict[str, AssetRef] = field(default_factory=dict)  # the assets that it loads, by key
    traits: set[str] = field(default_factory=set)  # what its styles depend on
    redirect: str | None = None  # where a refresh leads
    redirect_delay: float = 0
    nofollow: set[str] = field(default_factory=set)  # keys that are linked only with rel=nofollow
    actions: dict[str, Action] = field(default_factory=dict)  # keys whose links, by their markup, change the site
    tokens: dict[str, bool] = field(default_factory=dict)  # made-up values in its forms: is each named as a token?
    robots: list[str] = field(default_factory=list)  # what its robots meta tags say
    claims: list[str] = field(default_factory=list)  # what it says it is: its generator tags, and `body#` with that id
    canonical: str = ""  # the key that it names as its own
    digest: ContentDigest | None = None  # costly, so only set where the address has a query
    places: set[str] | None = None  # its headings and named anchors; only set where it links to hash routes
    has_password_field: bool = False
    has_logout_button: bool = False
    takes_message: bool = False  # it has a <textarea>, as a contact form does
    showed_secret: bool = False  # its text held a secret, which has been redacted
    text: str | None = None  # costly, so only set where the page could be a block page or part of a trap


@dataclass(frozen=True, slots=True)
class Extracted:
    """A resource that is ready for the store, with what it refers to."""

    resource: Resource
    parsed: ParsedPage
    issued: Set[str] = frozenset()  # the tokens that it hands a member

    @property
    def html(self) -> str:
        return self.resource.body.read().decode(errors="replace")


@dataclass(frozen=True, slots=True)
class Flaw:
    """Something that was wrong with a copy when it was saved. The store and the manifest keep it as text."""

    what: str
    place: str = ""  # of a failed request, without the parts that change from run to run
    is_harmless: bool = field(default=False, compare=False)  # it once came up, and cost the page nothing

    def __str__(self) -> str:
        return _HARMLESS * self.is_harmless + self.what + (f" at {self.place}" if self.place else "")

    @classmethod
    def parse(cls, text: str) -> Self:
        what, *place = text.removeprefix(_HARMLESS).rsplit(" at ", 1)
        return cls(what, "".join(place), text.startswith(_HARMLESS))


@dataclass(frozen=True, slots=True)
class FailedRequest:
    """A script, data or frame that a page asked for, and got no good answer to."""

    url: str
    type: ResourceType
    reason: str
    operation: str  # of GraphQL, after a space
    is_own: bool  # it went to the site itself
    is_outage: bool  # the server is out of order, as opposed to saying no
    method: str = "GET"

    @property
    def flaw(self) -> Flaw:
        place = ("" if self.is_own else urls.host(self.url)) + urlsplit(self.url).path
        return Flaw(str(self.reason), _SERIAL.sub("*", place)[:200] + self.operation)

    @property
    def detail(self) -> str:
        return f"{urls.without_secrets(self.url)}: {self.reason}"

    @property
    def failure(self) -> Failed | None:
        """Only an outage of the site itself fails a page that has no earlier copy."""
        return Failed(reasons.DATA_FAILED, self.detail) if self.is_own and self.is_outage else None


def first_failure(failed: Iterable[FailedRequest]) -> Failed | None:
    return next(filter(None, (each.failure for each in failed)), None)


@dataclass(frozen=True, slots=True)
class Answer:
    """What one request of the browser got."""

    request: Request
    type: ResourceType
    response: Response | None = None
    error: str = ""  # why it got none
    is_skipped: bool = False  # it was never sent


@dataclass(frozen=True, slots=True)
class Trace:
    """All that a capture was made from, besides its source. A static one has nothing more."""

    answers: tuple[Answer, ...] = ()  # also those that the tab still had from earlier pages
    reads: PageReads | None = None


@dataclass(frozen=True, slots=True)
class Capture:
    """A page or linked file as it will be saved, with its flaws and the inputs that it was made from."""

    url: str  # after the page's own redirects, if it made any
    response: Response  # that the capture began with
    main: Extracted
    assets: tuple[Extracted, ...] = ()  # its frames, and what it generated, such as a canvas picture
    inputs: tuple[Response, ...] = ()  # its source, then the data that it got
    failed: tuple[FailedRequest, ...] = ()
    warnings: tuple[tuple[str, str], ...] = ()  # reason and detail
    targets: tuple[str, ...] = ()  # where it leads without a link: a download that it starts, a late refresh
    trace: Trace | None = None  # None if the same inputs might give another capture
    is_reused: bool = False  # an earlier run rendered it
    move: Move | None = None  # if a single-page app showed it without being loaded again
    seconds: float = 0.0  # that the browser took

    @property
    def key(self) -> str:
        return self.main.resource.key

    @property
    def is_file(self) -> bool:
        return self.main.resource.kind is Kind.FILE

    @property
    def parts(self) -> tuple[Extracted, ...]:
        return self.main, *self.assets

    @property
    def documents(self) -> list[Extracted]:
        """The page, then its frames."""
        return [each for each in self.parts if each.resource.mime == "text/html"]

    @property
    def failure(self) -> Failed | None:
        return first_failure(self.failed)

    def with_warning(self, reason: str, detail: str = "") -> Self:
        return replace(self, warnings=(*self.warnings, (reason, detail)))


@dataclass(frozen=True, slots=True)
class Page:
    """A capture with the links of all its documents."""

    capture: Capture
    links: dict[str, str]  # crawl key to URL, in document order
    nofollow: set[str]  # the keys that no plain link leads to
    actions: dict[str, Action]  # the keys that the markup shows to be actions
    guessed: list[str]  # the keys that only a script names

    @property
    def robots(self) -> list[str]:
        """What its robots headers and meta tags say."""
        return [*self.capture.response.headers.all("x-robots-tag"), *self.capture.main.parsed.robots]


@dataclass(slots=True)
class Hops:
    """The way from a frontier entry to its content, through redirects of every sort."""

    goal: str  # the last URL that it was sent to, requested or not
    requested: list[str] = field(default_factory=list)
    last: Response | None = None
    moved: set[str] = field(default_factory=set)  # the keys that answered with a permanent redirect
    has_failed_write: bool = False  # a POST or the like failed, and may still have had its effect

    def keys(self, entry: Entry) -> list[str]:
        return list(dict.fromkeys((entry.key, *map(urls.crawl_key, self.requested))))


@dataclass(frozen=True, slots=True)
class VisitResult:
    entry: Entry
    hops: Hops
    outcome: Page | UrlError

    @property
    def page(self) -> Page | None:
        return self.outcome if isinstance(self.outcome, Page) else None

    @property
    def final_url(self) -> str:
        return self.page.capture.url if self.page else self.hops.goal
