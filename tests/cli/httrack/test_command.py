"""Reading HTTrack's command line, and the command that is printed for it."""

import runpy
import shlex
from pathlib import Path

import pytest

from kage_py.cli.httrack import DEFAULTS, OPTIONS, SPELLINGS
from tests.cli.httrack.support import call
from tests.support.mirror import kage, tree
from tests.support.server import html

ROOT = Path(__file__).parents[3]


def printed(line):
    code, out, err = call("httrack", "--dry-run", *shlex.split(line))
    assert code == 0, err
    return out.strip()


@pytest.mark.parametrize(
    ("line", "same"),
    [
        ("-r3c4%P0", "-r3 -c4 -%P0"),
        ("--depth=3 --sockets 4 --near --robots=0", "-r3c4ns0"),
        ("-qwO out -%c0.5", "--quiet --path out --connection-per-second=0.5"),
        ("-O/tmp/a.b -Pproxy.test:80", "-O /tmp/a.b -P proxy.test:80"),
        ("--structure=4 --skeleton --index=off", "-N4p1I0"),
        ("--structure %h/%N --user-agent=-x", "-N %h/%N -F -x"),
        ("-O1 out", "-O out"),
        ("""-F '"Mine 1"' '"+*.gif"'""", "-F 'Mine 1' +*.gif"),
        ("""-F '' -%l '""' -P '' -V ''""", ""),
        ("-m,500", "-m0,500"),
        ("-r1 -r9999 -x -x0 -%M0", "-r9999"),
        ("-%P0 -%P -DaK0H0p3s2u1%I0", ""),
    ],
)
def test_spellings_agree(line, same):
    assert printed(f"example.com {line}") == printed(f"example.com {same}")


def test_rules_and_kages_own_flags_pass_through():
    rules = "--filter '+*.gif' --filter -ads.test/a%20b --filter '-mime:video/*' --filter -x.test"
    line = "example.com +*.gif -ads.test/a%20b --scroll -mime:video/* -x.test"
    assert printed(line) == f"kage clone example.com {DEFAULTS} {rules} --scroll"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("example.com -r3y", "-y is not an option of HTTrack"),
        ("example.com --dept=3", "did you mean --depth?"),
        ("example.com -K9", "-K9: give -K0 or"),
        ("example.com --depth", "--depth needs a number"),
        ("example.com -F", "-F needs an argument"),
        ("example.com -", "a lone -"),
        ("example.com -N7", "--structure: '7' is not hosts"),
        ("example.com -N %z", "'%z' is no field"),
        ("example.com -%A php", "is not EXTENSIONS=TYPE"),
        ("example.com -%F <SCRIPT>", "holds none of the site's scripts"),
        ("-r3", "give a URL"),
        ("--update", "is not a mirror"),
    ],
)
def test_a_mistake_gets_one_line(line, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code, _, err = call("httrack", *shlex.split(line))
    assert (code, message in err, len(err.splitlines()), list(tmp_path.iterdir())) == (2, True, 1, [])


@pytest.mark.parametrize(
    "line",
    [
        "http://ann:hunter2@example.com/",
        "example.com/?api_key=hunter2",
        "example.com -P ann:hunter2@proxy.test:80",
        "example.com -Pann:hunter2@proxy.test:80",
        "example.com --proxy=http://ann:hun@ter2hunter2@proxy.test",
        "example.com -%X 'Cookie: a=hunter2'",
        "example.com --auth ann:hunter2",
        "example.com +ann:hunter2@example.com/*",
    ],
)
def test_no_password_is_printed(line):
    assert "hunter2" not in printed(line)


@pytest.mark.parametrize("words", ["", "-r2 -N '%t/%n %q.%t' -%F \"it's $HOME\" '-*.zip' -x -%I", "-eL0K4p1", "-g"])
def test_the_printed_command_makes_the_same_files(run, mirror, tmp_path, words):
    line = run(words).out.splitlines()[0]
    mirror.rename(first := tmp_path / "first")
    assert call(*shlex.split(line)[1:])[0] == 0
    made = [{name: data for name, data in tree(each).items() if ".kage/" not in name} for each in (first, mirror)]
    assert made[0] == made[1] != {}


@pytest.mark.parametrize("words", ["--update", "-i", "--clean"])
def test_httracks_own_mirror_is_named_as_such(tmp_path, words):
    (tmp_path / "hts-cache").mkdir()
    (tmp_path / "hts-cache/doit.log").write_text("example.com -r3")
    code, _, err = call("httrack", words, "-O", tmp_path)
    assert (code, "HTTrack made this mirror" in err, len(tree(tmp_path))) == (2, True, 1)


@pytest.mark.browser
def test_it_renders_into_the_current_folder(serve, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    server = serve({"/d/": html(script="document.write('<a href=m' + 'ade>x</a>')"), "/d/made": html("Made")})
    assert kage("httrack", f"{server.url}/d/", cwd=tmp_path).returncode == 0
    assert "Made" in (tmp_path / f"127.0.0.1_{server.port}/d/made.html").read_text()


def test_no_spelling_has_two_rows():
    assert sum(len(row.spellings) for row in OPTIONS) == len(SPELLINGS)


def test_the_guide_is_current():
    script = runpy.run_path(str(ROOT / "scripts/httrack_reference.py"))
    assert script["page"]() == script["PAGE"].read_text("utf-8"), "run: make docs"
