"""Prints docs/options.md, from the declarations in kage_py/options/."""

from kage_py.options import DECLARATIONS, GROUPS, MOST_USED
from kage_py.options.declare import Declaration, flag

INTRODUCTION = """\
# Options of `kage clone`

<!-- Made by `make docs` from kage_py/options/. -->

Most sites need no option. In Python each option in the tables is a keyword argument with underscores, and a repeatable
one takes a list. These belong to the command line:

- `-q` prints only failures and errors.
- `-v` prints each request and its answer, and `--log FILE` appends them to a file.
- `--config FILE` reads options [from a file](config.md).
- `--clean` deletes the mirror's [state](mirror.md#the-state) first. With no URL, it does only that.

Durations are written `500ms`, `1.5s`, `2m` or `1h30m`; a bare number is seconds. Sizes are written `500KB`, `50MB` or
`2GiB`; a bare number is bytes, and a KB is 1,000 of them.

An interrupted crawl continues only if you give the same URLs, and the same values for the options marked ◆."""


def row(name: str, declared: Declaration) -> str:
    spellings = filter(
        None, (declared.short and f"-{declared.short}", flag(name), declared.alias and flag(declared.alias))
    )
    usage = " ".join(filter(None, (", ".join(spellings), declared.metavar))).replace("|", "\\|")
    default = f"`{declared.default}`" if declared.metavar and declared.default not in (None, ()) else ""
    meaning = declared.help + (" Repeatable." if declared.repeatable else "")
    return f"| `{usage}`{' ◆' if declared.shapes_crawl else ''} | {default} | {meaning} |"


if __name__ == "__main__":
    print(INTRODUCTION)
    others = {title: [name for name in names if name not in MOST_USED] for title, names in GROUPS.items()}
    for title, names in {"Most used": MOST_USED, **others}.items():
        print(f"\n## {title}\n\n| Option | Default | Meaning |\n|---|---|---|")
        print(*(row(name, DECLARATIONS[name]) for name in names), sep="\n")
