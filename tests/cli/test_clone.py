"""What a person sees of `kage clone` and `kage serve`."""

import http.client
import os
import pty
import re
import signal
from contextlib import closing, suppress

import pytest

from tests.support.crawling import Hang, chain, running
from tests.support.mirror import kage
from tests.support.server import html, links, png, reply

BROKEN = reply(status=500)


def test_the_summary_gives_reasons_and_the_file_to_open(serve, tmp_path):
    server = serve({"/": links("/a", "/gone", "/bad", "/skip", "/f.pdf"), "/a": html(), "/bad": BROKEN, "/f.pdf": b"%"})
    done = kage("clone", server.url, "--exclude", "/skip", "--retries", 0, "-o", tmp_path)
    assert done.returncode == 3
    shape = r"Saved 2 pages, 1 file .*Skipped +1  matches --exclude.*Warnings +1  HTTP 404.*Failed +1  HTTP 500 .*/bad"
    assert re.match(shape, done.stdout.replace("\n", " "))
    assert done.stdout.splitlines()[-1] == f"Open {next(tmp_path.glob('127*/index.html')).as_uri()}"
    assert [line.startswith("[") and line.isprintable() for line in done.stderr.splitlines()] == [True] * 5


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ('<a href="/gone">a</a><img src="/gone.png">', 0),
        ('<img src="{other}/bad">', 0),
        ('<link rel="icon" href="/bad">', 0),
        ('<img src="/bad">', 3),
        ('<link rel="stylesheet" href="/bad">', 3),
        ('<a href="/bad">a</a>', 3),
    ],
)
def test_only_the_sites_own_failures_make_a_mirror_incomplete(serve, clone, body, code):
    assert clone(serve({"/": html(body), "/bad": BROKEN}).url, retries=0).result.exit_code == code


@pytest.mark.slow
def test_a_failure_that_a_retry_cures_is_none(serve, clone):
    answers = [reply(html("Cured")), reply(status=429, Retry_After="0"), BROKEN]
    mirror = clone(serve({"/": links("/a"), "/a": lambda request: answers.pop()(request)}).url)
    assert "Cured" in mirror.text("/a")


@pytest.mark.browser
def test_quiet_prints_nothing_and_the_user_agent_and_viewport_apply(serve, tmp_path):
    server = serve({"/": html(script="document.body.append(innerWidth + 'x' + innerHeight); fetch('/data')")})
    done = kage("clone", server.url, "-q", "-o", tmp_path, "--user-agent", "Me/1", "--viewport", "700x500")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert {hit.headers["User-Agent"] for hit in server.hits} == {"Me/1"}
    assert "700x500" in next(tmp_path.glob("127*/index.html")).read_text()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        ("clone", 2, "URL"),
        ("clone gopher://site.test", 2, "only http"),
        ("clone http://", 2, "not a valid URL"),
        ("clone ./file", 2, "looks like a file"),
        ("clone URL --scrol", 2, "--scroll"),
        ("clone URL -p -1", 2, "--max-pages"),
        ("clone URL --scope-prefix", 2, "requires an argument"),
        ("clone URL --timeout soon", 2, "1.5s"),
        ("clone URL --max-file-size 5XB", 2, "50MB"),
        ("clone URL -o file", 2, "not a folder"),
        ("clone URL -o file/below", 1, "cannot write"),
        ("clone URL/gone", 1, "HTTP 404"),
        ("clone URL --chrome nothing-here", 1, "--chrome"),
        ("serve", 2, "no mirror"),
    ],
)
def test_an_error_is_one_line(serve, tmp_path, arguments, code, words):
    server = serve({"/": html(script="document.body.append(1)")})
    (tmp_path / "file").touch()
    done = kage(*arguments.replace("URL", server.url).split(), cwd=tmp_path)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, done.stdout, line[:6]) == (code, "", "kage: ")
    assert words in line
    assert [each.name for each in tmp_path.iterdir() if code == 2 or each.name != ".kage"] == ["file"]


def test_progress_is_live_on_a_terminal(serve, tmp_path):
    server, (screen, terminal), shown = serve(chain(3)), pty.openpty(), b""
    environment = os.environ | {"CI": "", "TERM": "xterm"}
    with running("clone", server.url, "-o", tmp_path, stdout=terminal, stderr=terminal, env=environment) as process:
        os.close(terminal)
        with suppress(OSError), os.fdopen(screen, "rb", buffering=0) as output:
            while data := output.read(4096):
                shown += data
        assert process.wait() == 0
    assert re.search(rb"\x1b\[\?25l.*3 saved, 0 queued.*\x1b\[\?25h.*Saved 3 pages", shown, re.DOTALL)
    assert b"[1 saved" not in shown


def test_serve_previews_the_mirror_and_nothing_else(serve, clone, tmp_path):
    mirror = clone(serve({"/": links("/a b", "/p.png"), "/a b": html("Inside"), "/p.png": png("red")}).url)
    (mirror.folder / "state").symlink_to(tmp_path / ".kage")
    with running("serve", "-a", "127.0.0.1:0", cwd=tmp_path) as process:
        address = re.search(r"http://(\S+)/", process.stdout.readline())[1]

        def get(path, **headers):
            with closing(http.client.HTTPConnection(address)) as connection:
                connection.request("GET", path, headers=headers)
                response = connection.getresponse()
                return response.status, response.read()

        assert b"Inside" in get("/a%20b/")[1]
        assert get("/p.png", Range="bytes=1-3") == (206, b"PNG")
        assert {get(path)[0] for path in ("/../.kage/.gitignore", "/state/", "/%00", "/none")} == {404}
        assert get("/", Host="other.test")[0] == 404
        second = kage("serve", mirror.folder, "--addr", address)
        assert (second.returncode, second.stderr.count("\n"), "cannot listen" in second.stderr) == (1, 1, True)
        process.send_signal(signal.SIGINT)
        assert (process.wait(), process.stderr.read()) == (0, "")


@pytest.mark.slow
def test_a_silent_server_is_given_up_on_and_a_slow_crawl_says_why(serve, tmp_path):
    server = serve({"/": links("/a"), "/a": Hang(), "/robots.txt": "User-agent: *\nCrawl-delay: 1"})
    done = kage("clone", server.url, "-o", tmp_path, "--timeout", "1s", "--retries", 0)
    assert (done.returncode, "1  timed out" in done.stdout) == (3, True)
    assert "asks for 1 s between pages" in done.stderr


def test_a_closed_pipe_does_not_stop_the_clone(serve, tmp_path):
    with running("clone", serve(chain(3)).url, "-o", tmp_path) as process:
        process.stdout.close()
        process.stderr.close()
        assert process.wait(60) == 0
    assert len(list(tmp_path.glob("127*/**/index.html"))) == 3
