"""--config, the headings of --help, and completion."""

import os
import pty
import re
import subprocess
import sys
from pathlib import Path

import pytest

from kage_py import UsageError
from kage_py.cli.main import kage as group
from kage_py.options import DECLARATIONS, GROUPS, MOST_USED
from kage_py.options.declare import flag
from tests.support.mirror import kage
from tests.support.server import html, links
from tests.support.sites import SITE


@pytest.fixture
def read(tmp_path):
    """The parameters that a command gets from a file and flags."""

    def parameters(text, *flags, command="clone", encoding="utf-8"):
        (tmp_path / "kage.toml").write_bytes(text.encode(encoding))
        return group.commands[command].make_context(command, ["--config", str(tmp_path / "kage.toml"), *flags]).params

    return parameters


def test_a_file_alone_clones_into_a_folder_beside_it(serve, tmp_path):
    site = serve({"/": links("/a", "/b"), "/a": html("a"), "/b": html("b")})
    (tmp_path / "kage.toml").write_text(
        f'url = "{site.url}"\nout = "copy"\nexclude = "/b"\nmax_pages = 5\nquiet = true'
    )
    done = kage("clone", "--config", tmp_path / "kage.toml")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert (tmp_path / f"copy/127.0.0.1_{site.port}/a/index.html").exists()
    assert "/b" not in site.paths


def test_flags_win_and_turn_switches_off(read):
    text = 'urls = ["a.test"]\nscroll = true\nno-robots = true\nquiet = true\nexclude = ["/a"]\nmax-pages = 3'
    names = ("urls", "scroll", "no_robots", "quiet", "exclude", "max_pages")
    assert [read(text)[name] for name in names] == [("a.test",), True, True, True, ("/a",), 3]
    flags = ("b.test", "--no-scroll", "--robots", "--no-quiet", "--exclude", "/b", "-p", "0")
    assert [read(text, *flags)[name] for name in names] == [("b.test",), False, False, False, ("/b",), "0"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it_and_people_type_it(read, encoding):
    found = read(
        'URL = "a.test"\r\nMax_Pages = 3\r\nviewport = [800, 600]\r\n[Clone]\r\nScroll = true\r\n', encoding=encoding
    )
    assert (found["urls"], found["max_pages"], found["viewport"], found["scroll"]) == (("a.test",), 3, [800, 600], True)


def test_a_command_takes_its_own_table_and_what_it_shares(read, tmp_path):
    text = 'url = "a.test"\nscroll = true\nretries = 1\ntimeout = 9\n[verify]\nretries = 2\nreport = "v.html"'
    found = read(text, "mirror", command="verify")
    assert (found["retries"], found["timeout"], found["report"]) == (2, 9, str(tmp_path / "v.html"))
    assert read(text)["retries"] == 1


def test_the_report_of_clone_is_not_that_of_verify(read, tmp_path):
    assert read('report = "r.json"')["report"] == str(tmp_path / "r.json")
    assert read('report = "r.json"', "mirror", command="verify")["report"] is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("max-page = 3", "unknown option 'max-page'; did you mean 'max-pages'"),
        ("robots = false", "did you mean 'no-robots'"),
        ("[clone]\nscrol = true", r"in \[clone\]; did you mean 'scroll'"),
        ("[clon]\nscroll = true", r"unknown table \[clon\]; did you mean 'clone'"),
        ("max-pages = 1\nmax_pages = 2", "set twice"),
        ("max-pages = -1", "max-pages: -1 is not a whole number"),
        ('scroll = "no"', "scroll: 'no' is not"),
        ("out = 3", "out: 3 is not a path"),
        ("urls = [1]", "urls: give text"),
        ("scroll: true", "not valid TOML.*line 1"),
    ],
)
def test_a_mistake_names_the_file_and_the_cause(read, text, message):
    with pytest.raises(UsageError, match=f"kage.toml: .*{message}"):
        read(text, "a.test")


def test_help_lists_every_option_under_its_heading():
    assert sorted(name for names in GROUPS.values() for name in names) == sorted(DECLARATIONS)
    text = kage("clone", "--help").stdout
    places = [text.index(each) for each in ("\nScope:", "--max-depth N", "\nRendering:", "  --settle ", "\nNetwork:")]
    assert places == sorted(places)
    assert "  --no-scroll  " not in text


def test_the_help_of_clone_leads_with_a_dozen_options_and_repeats_none():
    text = kage("clone", "--help").stdout
    flags = re.findall(r"^  (?:-\w, )?(--[\w-]+)", text, re.MULTILINE)
    assert flags[:12] == [flag(name) for name in MOST_USED]
    assert text.index("\nMost used:") < text.index("\nGeneral:") < text.index("Exit codes:")
    assert text[: text.index("\nGeneral:")].count("\n") <= 30  # one screen
    assert len(flags) == len(set(flags)) > len(DECLARATIONS)


@pytest.mark.slow
def test_bash_completes_commands_options_choices_and_files(tmp_path):
    """Types into a real shell, where `kage` at the end only prints what Tab made of the line."""
    (tmp_path / "kage").write_text(f'#!/bin/sh\nPYTHONPATH="{Path.cwd()}" exec "{sys.executable}" -m kage_py "$@"\n')
    (tmp_path / "kage").chmod(0o755)
    (tmp_path / "nightly.toml").touch()
    (tmp_path / "nightfall").mkdir()
    typed = "kage cl\t--max-pa\t3 --render nev\t--render=al\t--config nightl\t--out night\t"
    script = f'cd "{tmp_path}"; PATH=$PWD:$PATH; eval "$(kage completion bash)"; kage() {{ echo "$*" >line; }}'
    keyboard, terminal = pty.openpty()
    shell = ["bash", "--norc", "-i"]
    settings = os.environ | {"INPUTRC": os.devnull, "HISTFILE": os.devnull, "TERM": "dumb"}
    with subprocess.Popen(
        shell, stdin=terminal, stdout=terminal, stderr=terminal, env=settings, start_new_session=True
    ):
        os.write(keyboard, f"{script}\n{typed}\nexit\n".encode())
    os.close(keyboard)
    os.close(terminal)
    expected = "clone --max-pages 3 --render never --render=always --config nightly.toml --out nightfall/\n"
    assert (tmp_path / "line").read_text() == expected


@pytest.mark.parametrize(("line", "command"), [('format = "junit"', "diff"), ('quiet = "no"', "clone")])
def test_a_bad_value_of_a_commands_own_option_names_file_and_key(read, line, command):
    with pytest.raises(UsageError, match=f"kage.toml: {line.split()[0]}: "):
        read(line, command=command)


def test_a_flag_wins_over_its_opposite_in_the_file(serve, clone, tmp_path):
    server, file = serve(SITE), tmp_path / "kage.toml"
    file.write_text("keep-old = true")
    assert clone(server.url, config=file, prune=True).result.exit_code == 0
    assert kage("clone", server.url, "-o", tmp_path, "--config", file, "--prune").returncode == 0
