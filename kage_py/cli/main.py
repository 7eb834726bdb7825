"""The entry point: the group of all commands, shell completion, and the turning of errors into exit codes."""

import gc
import logging
import sys

import click
from click.shell_completion import BashComplete, add_completion_class, get_completion_class

from kage_py import machine
from kage_py.cli import mirrors, sites
from kage_py.cli.doctor import doctor
from kage_py.cli.options import with_common_options
from kage_py.cli.terminal import INTERRUPTED, StderrHandler, say
from kage_py.errors import KageError


@add_completion_class
class _Bash(BashComplete):
    def get_completion_args(self) -> tuple[list[str], str]:
        """Bash hands over --render=al as three words."""
        words, incomplete = super().get_completion_args()
        return [word for word in words if word != "="], incomplete


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"], case_sensitive=False))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print the completion script for a shell.

    \b
    In ~/.bashrc:                   eval "$(kage completion bash)"
    In ~/.zshrc, after compinit:    eval "$(kage completion zsh)"
    In ~/.config/fish/config.fish:  kage completion fish | source
    """
    completer = get_completion_class(shell)
    assert completer
    click.echo(completer(ctx.find_root().command, {}, "kage", "_KAGE_COMPLETE").source().encode())


_COMMANDS = (
    sites.clone,
    sites.check,
    sites.login,
    sites.filter_test,
    sites.httrack,
    mirrors.rebuild,
    mirrors.pack,
    mirrors.verify,
    mirrors.diff,
    mirrors.explain,
    mirrors.serve,
    mirrors.open_zim,
    sites.trawl,
    doctor,
    completion,
)
_NAMES = sorted(str(command.name) for command in _COMMANDS)


@click.group(
    commands=[with_common_options(command, _NAMES) for command in _COMMANDS],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="kage-py", message="kage %(version)s")
def kage() -> None:
    """Clone a website, as a browser renders it, into a folder that works offline."""


def main() -> None:
    machine.owns_process.set(True)
    machine.raise_open_file_limit()
    machine.collect_garbage_rarely()
    logging.getLogger("kage_py").addHandler(StderrHandler())
    try:
        # On Windows click would expand $, % and * even in quotes, and so rewrite passwords and patterns.
        code = kage.main(prog_name="kage", standalone_mode=False, windows_expand_args=False)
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
    gc.freeze()  # or Python would search all objects once more as it exits
    sys.exit(code)
