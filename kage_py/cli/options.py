"""Click options made from the declarations in options/, and what every command with options has in common."""

from collections.abc import Callable, Collection, Iterable

import click
from click.core import ParameterSource
from click.shell_completion import CompletionItem

from kage_py.options import DECLARATIONS, GROUPS, MOST_USED
from kage_py.options.config import ConfigField, config_key, read_config
from kage_py.options.declare import Declaration, choice, flag, opposite, switch
from kage_py.options.output import contradicted_by

_MOST_WITHOUT_HEADINGS = 12
_CONFIG_HELP = "Read options from this TOML file. Flags win, and each switch has an opposite, as in --no-quiet."


class DeclaredOption(click.Option):
    """A declared option. Its value stays as typed: `parse_options` converts it, as it does for Python callers."""

    def __init__(self, name: str) -> None:
        self.declared = declared = DECLARATIONS[name]
        others = (declared.short and f"-{declared.short}", declared.alias and flag(declared.alias))
        super().__init__(
            [name, flag(name), *filter(None, others)],
            is_flag=None if declared.metavar else True,  # False would make the value optional
            type=click.UNPROCESSED if declared.metavar else None,
            multiple=declared.repeatable,
            metavar=declared.metavar,
            help=_help_text(declared),
        )

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        metavar = self.metavar or ""
        if self.declared.is_path:
            return [CompletionItem(incomplete, "dir" if metavar == "DIR" else "file")]
        choices = metavar.split("|") if "|" in metavar else ()
        return [CompletionItem(each) for each in choices if each.islower() and each.startswith(incomplete)]


def _help_text(declaration: Declaration) -> str:
    if declaration.repeatable:
        return f"{declaration.help} Repeatable."
    has_default = declaration.metavar and declaration.default is not None
    return declaration.help + (f" Default: {declaration.default}" if has_default else "")


def set_by_user(values: dict[str, object]) -> dict[str, object]:
    """The values that come from a flag or the config file, without those of the file that a flag contradicts."""
    source = click.get_current_context().get_parameter_source
    typed = {name: value for name, value in values.items() if source(name) is ParameterSource.COMMANDLINE}
    left_out = contradicted_by(typed) | {name for name in values if source(name) is ParameterSource.DEFAULT}
    return {name: value for name, value in values.items() if name in typed or name not in left_out}


def declared_options(names: Iterable[str] = DECLARATIONS) -> list[click.Parameter]:
    return [DeclaredOption(name) for name in names]


def with_common_options(command: click.Command, commands: Collection[str]) -> click.Command:
    """A command with no options, or with a class of its own, stays as it is."""
    has_options = any(isinstance(each, click.Option) for each in command.params)
    return _ConfigurableCommand(command, commands) if has_options and type(command) is click.Command else command


class _ConfigurableCommand(click.Command):
    """Adds --config, an opposite for each switch (--no-quiet), and headings in a long help."""

    def __init__(self, plain: click.Command, commands: Collection[str]) -> None:
        config = click.Option(
            ["--config"],
            metavar="FILE",
            is_eager=True,
            expose_value=False,
            callback=self._load_config,
            help=_CONFIG_HELP,
        )
        super().__init__(
            plain.name,
            plain.context_settings,
            plain.callback,
            [*plain.params, config],
            plain.help,
            plain.epilog,
            plain.short_help,
        )
        self._commands = commands
        self._hidden_opposites: set[str] = set()
        for option in self.params:
            if option.type is click.STRING and option.metavar in ("FILE", "DIR"):
                # The shell completes file names for this type.
                option.type = click.Path(file_okay=option.metavar == "FILE", readable=False)
            if isinstance(option, click.Option) and option.is_bool_flag and not option.secondary_opts:
                self._add_opposite(option)

    def _add_opposite(self, option: click.Option) -> None:
        off = opposite(max(option.opts, key=len))
        if not any(off in each.opts for each in self.params):
            option.secondary_opts = [off]
            self._hidden_opposites.add(off)

    def _load_config(self, ctx: click.Context, _: click.Parameter, file: str | None) -> None:
        if file is not None and not ctx.resilient_parsing:
            fields = {
                config_key(max(each.opts, key=len)): _config_field(each) for each in self.params if each.expose_value
            }
            fields |= {str(each.name): _config_field(each) for each in self.params if isinstance(each, DeclaredOption)}
            ctx.default_map = read_config(file, str(self.name), fields, self._commands)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = [each for each in self.get_params(ctx) if isinstance(each, click.Option)]
        for title, members in _help_sections(options).items():
            if records := [record for each in members if (record := self._help_record(each, ctx))]:
                with formatter.section(title):
                    formatter.write_dl(records)

    def _help_record(self, option: click.Option, ctx: click.Context) -> tuple[str, str] | None:
        record = option.get_help_record(ctx)
        if record and self._hidden_opposites & {*option.secondary_opts}:
            return record[0].partition(" / ")[0], record[1]
        return record


def _help_sections(options: list[click.Option]) -> dict[str, list[click.Option]]:
    """Each option once, under its heading. The command that has all the most used ones leads with them."""
    if len(options) <= _MOST_WITHOUT_HEADINGS:
        return {"Options": options}
    declared: dict[str, click.Option] = {str(each.name): each for each in options if isinstance(each, DeclaredOption)}
    own = [each for each in options if not isinstance(each, DeclaredOption)]
    if declared.keys() >= set(MOST_USED):
        sections = {"Most used": [declared.pop(name) for name in MOST_USED], "General": own}
    else:
        sections = {"Options": own}
    return sections | {title: [declared[name] for name in names if name in declared] for title, names in GROUPS.items()}


def _config_field(parameter: click.Parameter) -> ConfigField:
    if isinstance(parameter, DeclaredOption):
        return ConfigField.declared(str(parameter.name))
    is_path = isinstance(parameter.type, click.Path | click.File)
    check: Callable[[object], object] | None = switch if isinstance(parameter.type, click.types.BoolParamType) else None
    if isinstance(parameter.type, click.Choice):
        check = choice(*parameter.type.choices)
    return ConfigField(str(parameter.name), is_path, is_list=parameter.multiple or parameter.nargs != 1, check=check)
