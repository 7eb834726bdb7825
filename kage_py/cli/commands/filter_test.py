"""`kage filter-test`."""

import re
from collections.abc import Callable
from itertools import pairwise
from typing import TypeVar

import click

from kage_py.cli.terminal import say
from kage_py.errors import UsageError
from kage_py.options.rules import rule_file, rule_list
from kage_py.quantities import parse_size
from kage_py.urls import without_secrets

T = TypeVar("T")


class _TakesBareRules(click.Command):
    """So that one --filter can be followed by several rules, each an argument of its own."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        def is_bare_rule(before: str, word: str) -> bool:
            is_value = before in ("--filter", "--filter-file", "--size", "--mime")
            return not is_value and word != "-h" and re.match(r"\+|-[^-]", word) is not None

        words = [f"--filter={word}" if is_bare_rule(before, word) else word for before, word in pairwise(["", *args])]
        return super().parse_args(ctx, words)


@click.command("filter-test", cls=_TakesBareRules)
@click.argument("addresses", metavar="URL...", nargs=-1, required=True)
@click.option("--filter", "rules", multiple=True, metavar="RULE", help="Rules, as for clone. Repeatable.")
@click.option("--filter-file", "files", multiple=True, metavar="FILE", help="Rules that come before those of --filter.")
@click.option("--size", metavar="SIZE", help="Suppose that the file is this large, such as 30KiB.")
@click.option("--mime", metavar="TYPE", help="Suppose that the file has this type, such as application/pdf.")
def filter_test(
    addresses: tuple[str, ...], rules: tuple[str, ...], files: tuple[str, ...], size: str | None, mime: str | None
) -> None:
    """Show what filter rules say of a URL, and which rule decides. Nothing is requested."""
    from kage_py.policy.filters import Filters
    from kage_py.policy.scope import parse_seed

    lists = [_parsed("--filter-file", rule_file, file) for file in files]
    filters = Filters(lists + [_parsed("--filter", rule_list, rule) for rule in rules])
    length = None if size is None else _parsed("--size", parse_size, size)
    for url in [parse_seed(address).url for address in addresses]:
        ruling = filters.ruling(url)
        decision = ruling.by_url if length is None else ruling.by_size(length)
        if mime and decision.admits and not (narrowed := filters.by_mime(mime)).admits:
            decision = narrowed
        verdict = f"{'admitted' if decision.admits else 'refused'} by {decision.rule}"
        say(f"{without_secrets(url)}: {verdict if decision.rule else 'no rule decides, so the scope does'}")
        if length is None and decision.admits and ruling.size_rules:
            say(f"  its size can change that: {' '.join(ruling.size_rules)} (try --size)")
        if not mime and decision.admits and filters.mime_rules:
            say(f"  its type can change that: {' '.join(filters.mime_rules)} (try --mime)")


def _parsed(flag: str, parse: Callable[[str], T], value: str) -> T:
    try:
        return parse(value)
    except (ValueError, OverflowError) as error:
        raise UsageError(f"{flag}: {error}") from None
