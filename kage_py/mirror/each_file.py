"""Runs the user's --each-file command."""

import re
import subprocess
from pathlib import Path

from kage_py.records import Problem

_TOKEN = re.compile(r"""\\.|"(?:\\.|[^"\\])*"|'[^']*'|\$0|\$\{0\}""")
_QUOTED_NAME = re.compile(r"'([\w./-]*)\$0([\w./-]*)'")  # '$0.bak', but not a program such as '{print $0}'
_FAILS = "--each-file failed"


def _as_one_word(token: re.Match[str]) -> str:
    if name := _QUOTED_NAME.fullmatch(token[0]):
        return f'"{name[1]}${{0}}{name[2]}"'
    return '"$0"' if token[0] in ("$0", "${0}") else token[0]


def run_for_file(command: str, path: Path) -> list[Problem]:
    """The site chooses the name, so the shell gets it as an argument, and always as one word."""
    script = _TOKEN.sub(_as_one_word, command)
    try:
        status = subprocess.run(["sh", "-c", script, path], stdin=subprocess.DEVNULL, check=False).returncode
    except OSError as error:
        return [Problem(str(path), _FAILS, f"sh: {error.strerror}")]
    return [Problem(str(path), _FAILS, f"exit status {status}")] if status else []
