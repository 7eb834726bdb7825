"""The options of `diff`, checked."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from kage_py.errors import UsageError
from kage_py.options.declare import one_line, parse_given, switch, whole
from kage_py.options.rendering import PHONE

T = TypeVar("T")
DESKTOP_AND_PHONE = (1280, PHONE.width)


@dataclass(frozen=True)
class DiffOptions:
    text_only: bool = False
    visual: bool = False
    width: tuple[int, ...] = ()
    ignore: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.visual and self.text_only:
            raise UsageError("--visual and --text-only ask different questions; give one of them")
        if self.width and not self.visual:
            raise UsageError("--width needs --visual")


def parse_diff_options(given: Mapping[str, object]) -> DiffOptions:
    parsers = {"text_only": switch, "visual": switch, "width": _each(whole(100, 4000)), "ignore": _each(_selector)}
    return DiffOptions(**parse_given(parsers, given))


def _each(parse: Callable[[Any], T]) -> Callable[[object], tuple[T, ...]]:
    def parse_all(value: object) -> tuple[T, ...]:
        values = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
        return tuple(dict.fromkeys(map(parse, values)))

    return parse_all


def _selector(value: object) -> str:
    from selectolax.lexbor import LexborHTMLParser, SelectolaxError  # `import kage_py` loads this module

    try:
        LexborHTMLParser("").css(selector := one_line(value))
    except SelectolaxError:
        raise ValueError(f"{value!r} is not a CSS selector") from None
    return selector
