"""Options that are kept in files: the user's kage.toml, and those of the last run, which --again repeats."""

import difflib
import json
import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kage_py import urls
from kage_py.errors import StoreError, UsageError
from kage_py.options import DECLARATIONS, Options
from kage_py.options.declare import flag, local_path, text_file

URLS = "urls"
# These keys and the options of `clone` are allowed at the top level, whichever command reads the file.
_SHARED = (URLS, "quiet", "verbose", "external", "ignore", "format", "text_only")
_LISTS_OF_NUMBERS = ("width",)
_SYNONYMS = {"url": URLS} | {each.alias.replace("-", "_"): name for name, each in DECLARATIONS.items() if each.alias}


@dataclass(frozen=True)
class ConfigField:
    """A parameter that a file can fill."""

    name: str
    is_path: bool = False
    is_list: bool = False
    is_declared: bool = False
    check: Callable[[object], object] | None = None  # raises ValueError

    @classmethod
    def declared(cls, name: str) -> "ConfigField":
        return cls(name, DECLARATIONS[name].is_path, DECLARATIONS[name].repeatable, is_declared=True)


def config_key(spelling: str) -> str:
    """The one spelling of a key: `--Max-Pages` and `max_pages` are the same."""
    key = spelling.strip().lower().lstrip("-").replace("-", "_")
    return _SYNONYMS.get(key, key)


def read_config(
    file: str | os.PathLike[str], command: str, fields: Mapping[str, ConfigField], commands: Collection[str] = ()
) -> dict[str, object]:
    """The file's values for `command`, by parameter name. `fields` maps each key to the parameter that it fills.

    If `commands` is given, a table that is named after none of them is an error.
    """
    try:
        written = _normalise_keys(_load(file))
        tables = {key: value for key, value in written.items() if isinstance(value, dict) and key not in DECLARATIONS}
        shared = {key: value for key, value in written.items() if key not in tables}
        own = _normalise_keys(tables.get(config_key(command), {}))
        _check_tables(tables, command, commands)
        _check_keys(shared, [*DECLARATIONS, *_SHARED, *fields], "")
        _check_keys(own, fields, f" in [{command}]")
        chosen = {
            key: value for key, value in shared.items() if key in fields and _applies(key, value, fields[key], command)
        } | own
        return {
            fields[key].name: _checked_value(key, value, fields[key], local_path(file)) for key, value in chosen.items()
        }
    except ValueError as error:
        raise UsageError(f"--config {file}: {error}") from None


def _applies(key: str, value: object, field: ConfigField, command: str) -> bool:
    """Whether a top-level key is meant for this command's field of the same name.

    The --report of `verify` is not that of `clone`, and a command that takes one URL has no use for a list of seeds.
    """
    if key == "ignore":
        return command != "diff"  # there it takes selectors, and not the URL patterns of `check`
    if key == URLS:
        return field.is_list or not isinstance(value, list)
    return field.is_declared or key not in DECLARATIONS or key in ("filter", "filter_file")


def _load(file: str | os.PathLike[str]) -> dict[str, object]:
    import tomllib

    try:
        return tomllib.loads(text_file(file))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ValueError(f"not valid TOML: {error}") from None


def _normalise_keys(table: Mapping[str, object]) -> dict[str, object]:
    keyed: dict[str, object] = {}
    for spelling, value in table.items():
        if config_key(spelling) in keyed:
            raise ValueError(f"{spelling!r} is set twice")
        keyed[config_key(spelling)] = value
    return keyed


def _hint(key: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    close = difflib.get_close_matches(key, list(known), 1, cutoff)
    return f"; did you mean {close[0].replace('_', '-')!r}?" if close else ""


def _check_tables(tables: Iterable[str], command: str, commands: Collection[str]) -> None:
    known = [config_key(each) for each in commands or [command]]
    for table in tables:
        if table not in known and (commands or _hint(table, known, 0.75)):
            hint = _hint(table, known) or "; options go at the top, or in a table named after a command"
            raise ValueError(f"unknown table [{table}]{hint}")


def _check_keys(keys: Iterable[str], known: Collection[str], where: str) -> None:
    for key in keys:
        if key not in known:
            is_shared = key in DECLARATIONS or key in _SHARED
            hint = "; what is for other commands goes above the first table" if is_shared else _hint(key, known)
            raise ValueError(f"unknown option {key.replace('_', '-')!r}{where}{hint}")


def _checked_value(key: str, value: object, field: ConfigField, file: Path) -> object:
    """Check the value now, unless that would read a file, so that an error can name the config file."""
    try:
        listed = list(value.items()) if isinstance(value, dict) else value
        values = listed if field.is_list and isinstance(listed, list) else [value]
        is_text_list = field.is_list and key not in _LISTS_OF_NUMBERS
        if field.is_path:
            values = [_relative_to(file, each) for each in values]
        elif field.is_declared:
            DECLARATIONS[key].convert(value)
        elif field.check:
            for each in values:
                field.check(each)
        elif not all(isinstance(each, str if is_text_list else str | int | float) for each in values):
            raise ValueError("give text, or a list of it" if field.is_list else "give one value")
    except (ValueError, TypeError, OverflowError) as error:
        raise ValueError(f"{key.replace('_', '-')}: {error}") from None
    return values if field.is_list else values[0]


def _relative_to(file: Path, path: object) -> str:
    if not isinstance(path, str) or not path or "\0" in path:
        raise ValueError(f"{path!r} is not a path")
    return path if path == "-" else str(file.absolute().parent / local_path(path))


LAST_RUN_FILE = "recipe.json"
_FOR_ONE_RUN = ("out", "again", "force", "refresh", "retry_failed", "prune", "trust_cache", "report", "no_state")
_INLINED = ("url_list", "filter_file")  # their content is kept, among the URLs and filters
_NEVER_KEPT = {"auth", "browser", "each_file", *(name for name, each in DECLARATIONS.items() if each.is_path)}


def describe_run(seeds: Sequence[str], has_password: bool, given: Mapping[str, object], options: Options) -> str:
    """The JSON to keep. It lists the options that it withholds, so that --again can ask for them.

    A state folder may come from anyone, so the record holds no login and names no file or program.
    """
    kept = {name: value for name, value in given.items() if value is not None and name not in _FOR_ONE_RUN + _INLINED}
    kept["filter"] = [*options.filter_file, *options.filter]
    kept["header"] = [f"{each.name}: {each.value}" for each in options.header]
    if options.proxy:
        kept["proxy"] = options.proxy.server
    secret = {
        "auth": has_password or options.auth,
        "header": any(each.may_be_login for each in options.header),
        "proxy": options.proxy and options.proxy.login,
    }
    withheld = {name for name in kept if name in _NEVER_KEPT} | {name for name, is_so in secret.items() if is_so}
    kept = {name: value for name, value in kept.items() if name not in withheld}
    return json.dumps({"urls": seeds, "options": kept, "withheld": sorted(withheld)}, default=list, indent=1)


def read_last_run(state: Path, given: Mapping[str, object], options: Options) -> tuple[list[str], dict[str, object]]:
    """The URLs and options of the last run. Options that are given now override the kept ones."""
    try:
        record: dict[str, Any] = json.loads((state / LAST_RUN_FILE).read_bytes())
        kept = {name: value for name, value in record["options"].items() if name not in _NEVER_KEPT}
        seeds, missing = list(record["urls"]), [name for name in record["withheld"] if not getattr(options, name)]
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        raise StoreError(f"{state} does not say how the mirror was made; give its URLs and options") from None
    if missing:
        where = urls.without_secrets(" ".join(seeds[:1]))
        raise UsageError(f"{where} was cloned with {flag(missing[0])}, which is not kept; give it again")
    return seeds, kept | {name: value for name, value in given.items() if value is not None}
