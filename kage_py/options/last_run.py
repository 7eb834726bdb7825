"""The URLs and options of a run, kept in its state so that --again can repeat it.

A state folder may come from anyone, so the record holds no login and names no file or program.
"""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from kage_py import urls
from kage_py.errors import StoreError, UsageError
from kage_py.options import DECLARATIONS, Options
from kage_py.options.declare import flag

LAST_RUN_FILE = "recipe.json"
_FOR_ONE_RUN = ("out", "again", "force", "refresh", "retry_failed", "prune", "trust_cache", "report", "no_state")
_INLINED = ("url_list", "filter_file")  # their content is kept, among the URLs and filters
_NEVER_KEPT = {"auth", "browser", "each_file", *(name for name, each in DECLARATIONS.items() if each.is_path)}


def describe_run(seeds: Sequence[str], has_password: bool, given: Mapping[str, object], options: Options) -> str:
    """The JSON to keep. It lists the options that it withholds, so that --again can ask for them."""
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
