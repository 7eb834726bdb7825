"""Runs the command under another system's rule: `python -m tests.support.systems RULE ARGUMENT...`."""

import builtins
import errno
import io
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import click.core


def kage_under(rule, *arguments, **settings):
    command = [sys.executable, "-m", __name__, rule.__name__, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2], **settings)


def short_paths():
    """Windows says that a path of over 259 characters does not exist."""

    def check(event, arguments):
        if event in ("open", "os.mkdir") and len(str(arguments[0])) > 259:
            raise FileNotFoundError(errno.ENOENT, "No such file or directory", arguments[0])

    sys.addaudithook(check)


def windows_arguments():
    click.core.os = SimpleNamespace(**vars(os) | {"name": "nt"})


def few_open_files(hard=None):
    """As on macOS."""
    import resource

    resource.setrlimit(resource.RLIMIT_NOFILE, (256, hard or resource.getrlimit(resource.RLIMIT_NOFILE)[1]))


def few_open_files_for_good():
    few_open_files(256)


def old_sqlite():
    """Debian 11's."""
    import sqlite3

    sqlite3.sqlite_version_info, sqlite3.sqlite_version = (3, 34, 1), "3.34.1"


def blind_to_case():
    """The disk keeps the case of a name, and finds it in any other."""
    listdir = os.listdir

    def find(path):
        if isinstance(path, int) or not Path(path).is_absolute() or not (name := Path(path).name):
            return path
        folder = find(Path(path).parent)
        try:
            return Path(folder, next((each for each in listdir(folder) if each.lower() == name.lower()), name))
        except OSError:
            return Path(folder, name)

    def finding(function):
        return lambda path, *rest, **named: function(find(path), *rest, **named)

    def renaming(old, new):
        is_respelling = find(old) == find(new)
        rename(find(old), Path(find(Path(new).parent), Path(new).name) if is_respelling else find(new))

    for name in ("stat", "lstat", "mkdir", "rmdir", "unlink", "listdir", "scandir"):
        setattr(os, name, finding(getattr(os, name)))
    rename, os.rename, os.replace = os.rename, renaming, renaming
    io.open = builtins.open = finding(io.open)
    # Newer versions of Python answer these without `os.stat`.
    for name in ("exists", "lexists", "isdir", "isfile", "islink"):
        setattr(os.path, name, finding(getattr(os.path, name)))


if __name__ == "__main__":
    from kage_py.cli.main import main

    globals()[sys.argv.pop(1)]()
    main()
