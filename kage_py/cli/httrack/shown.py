"""A translation as a line to paste into a shell, with its secrets left out."""

import re
import shlex

from kage_py import urls
from kage_py.cli.httrack.translate import Translation
from kage_py.options.logins import Header
from kage_py.policy.scope import parse_seed

REDACTED = "***"


def command_line(translation: Translation) -> tuple[str, bool]:
    """The line, and whether anything in it is hidden."""
    words = [translation.command, *map(_url, translation.urls)]
    for name, *values in translation.flags:
        words += [name, *(_value(name, value) for value in values)]
    return shlex.join(["kage", *words]), words != translation.words


def _url(address: str) -> str:
    seed = parse_seed(address)
    return urls.without_secrets(seed.url.replace("://", f"://{REDACTED}@", 1) if seed.login else address)


def _value(name: str, value: str) -> str:
    if name in ("--auth", "--browser"):
        return REDACTED
    if name == "--proxy":
        return re.sub(r"(?s)^(\w+://)?.*@", rf"\1{REDACTED}@", value)
    if name == "--header":
        field, colon, _ = value.partition(":")
        if Header(field.strip(), "").may_be_login:
            return f"{field}: {REDACTED}" if colon else REDACTED
    return re.sub(r"(?:(?<=://)|(?<=^[+-]))[^/:@\s*]+:[^/@\s]+@", f"{REDACTED}@", value)
