"""The entry point: every error becomes one line and an exit code."""

import logging
import sys
from importlib import import_module
from pkgutil import iter_modules

import click

from kage_py import machine
from kage_py.cli import commands
from kage_py.cli.equipment import equipped
from kage_py.cli.signals import INTERRUPTED
from kage_py.cli.terminal import Notices, say
from kage_py.errors import KageError

_NAMES = [module.name for module in iter_modules(commands.__path__)]
_COMMANDS = [equipped(getattr(import_module(f"{commands.__name__}.{name}"), name), _NAMES) for name in _NAMES]


@click.group(commands=_COMMANDS, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="kage-py", message="kage %(version)s")
def kage() -> None:
    """Clone a website, as a browser renders it, into a script-free folder that works offline."""


def main() -> None:
    machine.owns_process.set(True)
    logging.getLogger("kage_py").addHandler(Notices())
    try:
        code = kage.main(prog_name="kage", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        code = error.exit_code
    except click.ClickException as error:
        say(f"kage: {error.format_message()}", err=True)
        code = error.exit_code
    except KageError as error:
        say(f"kage: {error}", err=True)
        code = error.exit_code
    except click.Abort:
        code = INTERRUPTED
    sys.exit(code)
