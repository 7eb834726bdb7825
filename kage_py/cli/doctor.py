"""The command `doctor`."""

import click

from kage_py.cli.options import declared_options, set_by_user
from kage_py.cli.terminal import INTERRUPTED, run_until_signal, say
from kage_py.options import parse_options


@click.command(params=declared_options(("chrome", "no_sandbox", "proxy", "cacert")))
def doctor(**options: object) -> int:
    """Show the browser, certificates, proxy and extras that kage would use here, and how to mend each problem.

    It starts the browser, and sends no request. The exit code is 1 if there is a problem.
    """
    from kage_py.tools.doctor import diagnose

    if (diagnoses := run_until_signal(diagnose(parse_options(set_by_user(options))))) is None:
        return INTERRUPTED
    for each in diagnoses:
        mark, colour = ("problem", "red") if each.is_problem else ("note", "yellow") if each.advice else ("ok", None)
        say(f"{mark:<8} {each.subject:<13} {each.found}", colour=colour)
        if each.advice:
            say(f"{'':<22} {each.advice}")
    return int(any(each.is_problem for each in diagnoses))
