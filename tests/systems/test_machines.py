"""Shells, limits and libraries of other systems, and what `kage doctor` says of them."""

import os
import re
import signal
from base64 import b64encode
from contextlib import closing

import pytest

import kage_py
from kage_py import machine
from kage_py.concurrency import ProcessPool
from kage_py.net import addresses
from tests.render.test_launch import program
from tests.support import systems
from tests.support.mirror import kage
from tests.support.proxies import LOGIN
from tests.support.server import html, links, png, reply, slowly
from tests.support.systems import kage_under


@pytest.mark.slow
def test_arguments_are_not_expanded_on_windows(serve, tmp_path):
    server = serve({"/": html("Text")})
    kage_under(systems.windows_arguments, "clone", server.url, "-o", tmp_path, "--auth", "ann:pa$PATH")
    assert server.hits[-1].headers["Authorization"] == "Basic " + b64encode(b"ann:pa$PATH").decode()


@pytest.mark.parametrize(
    ("word", "quoted"),
    [
        (r"C:\logins\a.json", r"C:\logins\a.json"),
        (r"C:\My files\a.json", r'"C:\My files\a.json"'),
        ("http://h/?a&b", '"http://h/?a&b"'),
        ('a"&b \\', '"a""&b \\\\"'),
    ],
)
def test_a_command_to_paste_has_double_quotes_on_windows(monkeypatch, word, quoted):
    monkeypatch.setattr(machine, "_IS_WINDOWS", True)
    assert machine.command_line(["kage", word]) == f"kage {quoted}"


def test_each_file_uses_the_shell_of_git_or_is_refused_at_once(serve, clone, tmp_path, monkeypatch):
    server = serve({"/": html("Text")})
    monkeypatch.setenv("PATH", str(tmp_path / "Git/cmd"))
    with pytest.raises(kage_py.UsageError, match="comes with Git"):
        clone(server.url, each_file="true")
    assert not server.hits
    program(tmp_path / "Git/cmd/git", "")
    (tmp_path / "Git/bin").mkdir()
    (tmp_path / "Git/bin/sh").symlink_to("/bin/sh")
    assert (clone(server.url, each_file=": > $0.seen").folder / "index.html.seen").exists()


def test_a_worker_outlives_a_ctrl_c_that_reaches_it():
    with closing(ProcessPool()) as pool:
        worker = pool._start()
        assert pool._call_in(worker, os.getpid, ()) == worker.pid
        worker.send_signal(signal.SIGINT)
        assert pool._call_in(worker, os.getpid, ()) == worker.pid


@pytest.mark.browser
def test_pictures_on_many_hosts_with_256_open_files(serve, tmp_path):
    server = serve({"*": slowly(1.5, reply(png("red"), "image/png"))})
    pictures = "".join(f'<img src="http://h{n % 70}.localhost:{server.port}/{n}.png">' for n in range(280))
    server.routes["/"] = html(pictures, script="document.body.append(1)")
    server.routes["/robots.txt"] = server.routes["/sitemap.xml"] = reply(status=404)
    done = kage_under(systems.few_open_files_for_good, "clone", server.url, "-o", tmp_path, "--no-interact")
    assert (done.returncode, "280 assets" in done.stdout, "Too many" in done.stderr) == (0, True, False)


@pytest.mark.slow
def test_an_old_sqlite_is_named(serve, tmp_path):
    done = kage_under(systems.old_sqlite, "clone", serve({}).url, "-o", tmp_path)
    assert (done.returncode, "SQLite 3.34.1, and kage needs 3.35" in done.stderr) == (1, True)


def test_the_proxy_in_the_settings_of_the_system_is_used(serve, clone, proxy, monkeypatch):
    server = serve({"/": links()})
    monkeypatch.setattr(addresses, "getproxies", lambda: {"http": f"socks5h://{LOGIN}@{proxy.address}"})
    clone(f"http://site.test:{server.port}/", allow_private=True)
    assert ("site.test", server.port) in proxy.targets


@pytest.mark.browser
def test_doctor_names_what_would_be_used():
    done = kage_under(systems.few_open_files, "doctor", "--no-sandbox", "--proxy", "ann:hunter2@127.0.0.1:3128")
    assert (done.returncode, "hunter2" in done.stdout) == (0, False)
    for line in (r"ok +Browser .* \d+\.\d+", "note +Sandbox +off", "Proxy +http://127.0.0.1:3128", r"files +\d{4}"):
        assert re.search(line, done.stdout)


@pytest.mark.slow
def test_doctor_names_each_problem_with_its_remedy(tmp_path):
    wrong = {"KAGE_CHROME": str(tmp_path / "none"), "SSL_CERT_FILE": __file__, "https_proxy": "gopher://a:hunter2@b"}
    done = kage("doctor", env=os.environ | wrong)
    assert re.findall(r"^problem +(\w+).*\n +\w", done.stdout, re.MULTILINE) == ["Browser", "Certificates", "Proxy"]
    assert (done.returncode, "hunter2" in done.stdout) == (1, False)
