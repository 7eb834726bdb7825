"""What a crawl queues, captures and saves."""

from dataclasses import dataclass, field
from enum import StrEnum
from hashlib import sha256

from kage_py import urls
from kage_py.records.http import OPAQUE, Body

HAS_CONTROLS = "controls"  # the trait of a page whose controls were recorded
GENERATED = "kage:"  # the scheme of resources that exist only in the browser, such as a canvas picture
_ORIGINS = "#kage-origins="


class Role(StrEnum):
    """What a document wants from a URL."""

    LINK = "link"
    ADDRESS = "address"  # named but never loaded: a form's action, a canonical URL
    FRAME = "frame"
    STYLE = "style"
    IMAGE = "image"
    ICON = "icon"
    FONT = "font"
    MEDIA = "media"
    SPRITE = "sprite"  # the target of <use>
    INLINE = "inline"  # masks, filters and text tracks, which load from file:// only as data: URLs
    VARIABLE = "variable"  # in a custom property, where it resolves against the sheet that uses it


def with_origins(base: str, origins: tuple[str, ...]) -> str:
    """A frame's base that also tells the origins of the frames above it, then its own, whatever its <base> says."""
    base = base.partition(_ORIGINS)[0]
    return base if set(origins_of(base)) == set(origins) else base + _ORIGINS + ",".join(origins)


def origins_of(base: str) -> tuple[str, ...]:
    _, mark, origins = base.rpartition(_ORIGINS)
    return tuple(origins.split(",")) if mark else (urls.origin(base) if urls.is_web(base) else OPAQUE,)


@dataclass(frozen=True, slots=True)
class GeneratedAsset:
    """A resource that the page made, with the URL that references inside it resolve against."""

    mime: str
    data: bytes
    base: str = ""

    @property
    def name(self) -> str:
        return GENERATED + sha256(f"{self.mime} {self.base.partition(_ORIGINS)[0]} ".encode() + self.data).hexdigest()


@dataclass(frozen=True, slots=True)
class PageReads:
    """What a page and its frames have read, as only they can tell."""

    documents: frozenset[str]  # the URLs that they began with
    resources: frozenset[str]  # the URLs that they loaded, also from the tab's cache
    headers: frozenset[str]  # the names of response headers, or "*" for all
    clock_sites: frozenset[str]  # the places in its scripts that read the wall clock
    uses_calendar: bool  # it took apart a date that may be the present, or made a number of another
    uses_year: bool  # it asked a date for its year
    steady_warnings: frozenset[str] = frozenset()  # those of its warnings that do not depend on timing
    conversations: frozenset[str] = frozenset()  # a digest of what it said to each worker, and of the replies


@dataclass(frozen=True, slots=True)
class Move:
    """How a running single-page app came to show a page."""

    instance: str  # the same for all pages that it showed since it was started
    pattern: str  # the same for moves that began in the same state and touched the same things


@dataclass(frozen=True, slots=True)
class ScriptError:
    """An exception or a rejected promise that no script of the page handled."""

    message: str
    source: str  # the script's URL with line and column, or "" if it is unknown or in the page itself


@dataclass(slots=True)
class Snapshot:
    """A document as a reader saw it."""

    html: str
    base: str
    encoding: str = "utf-8"
    made: dict[str, GeneratedAsset] = field(default_factory=dict)  # by their `kage:` URL, for frames too
    warnings: list[tuple[str, str]] = field(default_factory=list)  # reason and detail
    is_cut_short: bool = False
    has_controls: bool = False
    unopened: list[str] = field(default_factory=list)  # the URLs of WebSockets that failed to connect
    unparsed: list[str] = field(default_factory=list)  # and of answers that the page could not read as JSON
    errors: list[ScriptError] = field(default_factory=list)
    move: Move | None = None  # None after a full load
    seconds: float = 0.0  # that the browser took
    reads: PageReads | None = None  # None if not all is known, as with a WebSocket
    notes: dict[str, str] = field(default_factory=dict)  # for render/memo.py


class State(StrEnum):
    QUEUED = "queued"
    ACTIVE = "active"
    SAVED = "saved"  # with a reason: saved, but incomplete
    ALIAS = "alias"  # another URL holds its content
    SKIPPED = "skipped"
    UNAVAILABLE = "unavailable"
    FAILED = "failed"


@dataclass(frozen=True, slots=True)
class Entry:
    """A URL in the frontier."""

    key: str
    url: str
    depth: int
    rank: int  # the order among entries of one depth
    referrer: str = ""
    seed: bool = False


@dataclass(frozen=True, slots=True)
class AssetRef:
    """An asset that a document names."""

    key: str
    url: str
    role: Role
    referrer: str
    encoding: str = "utf-8"  # of the referrer, which a stylesheet without one of its own inherits
    written: str = ""  # as the document spells it, for Role.VARIABLE
    depth: int = 0  # how many other assets lie between it and a page


class Kind(StrEnum):
    PAGE = "page"
    FILE = "file"
    ASSET = "asset"


@dataclass(frozen=True, slots=True)
class Resource:
    """Something saved, which becomes one file of the mirror."""

    kind: Kind
    key: str
    base: str
    mime: str
    body: Body
    encoding: str = "utf-8"
    offered_name: str = ""  # in Content-Disposition
    flaws: tuple[str, ...] = ()  # what was amiss when it was saved
