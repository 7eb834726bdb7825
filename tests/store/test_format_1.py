"""States and mirrors that earlier commits really wrote, in format 1 of the store, open whole."""

import json
import shutil
import sqlite3
import tarfile
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit
from zipfile import ZipFile

import pytest
from warcio import ArchiveIterator

import kage_py
from kage_py.store.database import FORMAT, Database
from tests.store.format_1 import (
    ARCHIVE,
    CRAWLS,
    EDITED,
    FRUIT,
    LOGIN,
    MEMBERS,
    NAME,
    OUTSIDE,
    SITE,
    TOKEN,
    TROUBLED,
    URL,
)
from tests.support.logins import SESSION
from tests.support.mirror import tree
from tests.support.server import reply

every_crawl = pytest.mark.parametrize("name", CRAWLS)


class Old(NamedTuple):
    out: Path

    @property
    def mirror(self):
        return self.out / NAME

    @property
    def databases(self):
        """The store, and the draft if there is one."""
        found = (self.out / ".kage" / NAME / name for name in ("store.sqlite", "draft.sqlite"))
        return [path for path in found if path.exists()]


@pytest.fixture
def unpack(tmp_path):
    def unpacked(name):
        with tarfile.open(ARCHIVE) as archive:
            archive.extractall(tmp_path, [each for each in archive if each.name.split("/")[0] == name], filter="data")
        old = Old(tmp_path / name)
        assert set(map(version, old.databases)) == {1}
        return old

    return unpacked


@pytest.fixture
def clone_again(serve, clone):
    """`clone_again(old, routes)` returns the mirror, and the paths that were requested."""

    def run(old, routes, **options):
        server = serve(routes)
        mirror = clone(f"{URL}/", out=old.out, proxy=server.url, retries=0, **options)
        return mirror, {urlsplit(path).path for path in server.paths}

    return run


def query(file, sql):
    with closing(sqlite3.connect(file)) as database:
        return database.execute(sql).fetchall()


def version(file):
    return query(file, "PRAGMA user_version")[0][0]


def migrate(file):
    Database(file).close()
    assert version(file) == FORMAT


def columns(file):
    tables = [name for (name,) in query(file, "SELECT name FROM sqlite_master WHERE type = 'table'")]
    return {table: [column[1] for column in query(file, f"PRAGMA table_info({table})")] for table in tables}


def rows(file, tables):
    return {table: Counter(query(file, f"SELECT {', '.join(names)} FROM {table}")) for table, names in tables.items()}


def schema(file):
    indexes = query(file, "SELECT name, tbl_name, sql FROM sqlite_master WHERE type = 'index' ORDER BY name")
    return indexes, {table: query(file, f"PRAGMA table_info({table})") for table in columns(file)}


def causes(file, ignored):
    """What is said about the URL `ignored` is left out."""
    wanted = f"(reason != '' OR cause) AND url != '{ignored}'"
    return {
        table: query(file, f"SELECT url, reason, cause FROM {table} WHERE {wanted} ORDER BY 1, 2")
        for table in ("frontier", "wanted", "warnings")
    }


@every_crawl
def test_no_row_is_lost(unpack, name):
    for file in unpack(name).databases:
        before = rows(file, tables := columns(file))
        migrate(file)
        # The cause has taken the place of this label.
        warnings = before["warnings"].elements()
        before["warnings"] = Counter((url, reason.removeprefix("altered: "), rest) for url, reason, rest in warnings)
        assert before["resources"]
        assert rows(file, tables) == before


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.browser] if name == "rendered" else []) for name in CRAWLS]
)
def test_the_schema_and_causes_are_those_of_a_fresh_state(unpack, serve, tmp_path, name):
    old, fresh = unpack(name), Old(tmp_path / "fresh")
    CRAWLS[name](serve({}), fresh.out)
    ignored = f"{URL}/account" if name == "logged_in" else ""  # that commit made a warning of a hidden secret
    for file, fresh_file in zip(old.databases, fresh.databases, strict=True):
        migrate(file)
        assert schema(file) == schema(fresh_file)
        assert causes(file, ignored) == causes(fresh_file, ignored)


@every_crawl
def test_rebuild_gives_the_same_files(unpack, name):
    before = tree((old := unpack(name)).mirror)
    shutil.rmtree(old.mirror)
    kage_py.rebuild(old.mirror)
    assert tree(old.mirror) == before


@every_crawl
def test_explain_and_verify_work_and_leave_the_format_alone(unpack, name):
    old = unpack(name)
    (home,) = kage_py.explain(old.mirror, "/").records
    assert (home.outcome, home.status, home.file) == ("saved", 200, "index.html")
    verification = kage_py.verify(old.mirror, offline=True, report=old.out / "report.html")
    assert (verification.exit_code, verification.pages) == (0, len(list(old.mirror.rglob("*.html"))))
    assert set(map(version, old.databases)) == {1}


@pytest.mark.parametrize("is_migrated", [False, True])
def test_explain_says_what_the_old_report_said(unpack, is_migrated):
    old = unpack("finished")
    reported = json.loads((old.databases[0].parent / "report.json").read_text("utf-8"))["urls"]
    if is_migrated:
        migrate(old.databases[0])
    paths = ("/missing", "/denied", "/old", "/away", "/big.zip", "/missing.png")
    assert {each["url"] for each in reported} > {f"{OUTSIDE}/", *(URL + path for path in paths)}
    for each in reported:
        assert [record._asdict() for record in kage_py.explain(old.mirror, each["url"]).records] == [each]


@every_crawl
def test_every_format_packs_every_page(unpack, name):
    old = unpack(name)
    pages = len(list(old.mirror.rglob("*.html")))
    for suffix in ("zip", "warc.gz", "wacz", "zim", "jsonl"):
        assert kage_py.pack(old.mirror, old.out / f"site.{suffix}", include_private=True).pages == pages, suffix
    with ZipFile(old.out / "site.zip") as packed:
        assert set(map(packed.read, packed.namelist())) >= set(tree(old.mirror).values())
    with (old.out / "site.warc.gz").open("rb") as packed:
        responses = [each for each in ArchiveIterator(packed) if each.rec_type == "response"]
    assert f"{URL}/" in [each.rec_headers["WARC-Target-URI"] for each in responses]


def test_a_limited_crawl_continues_without_fetching_its_pages_again(unpack, clone_again):
    mirror, requested = clone_again(unpack("limited"), SITE)
    assert (mirror.result.continued, mirror.result.exit_code, mirror.saved()) == (True, 0, sorted(["/", *FRUIT]))
    assert requested - {"/robots.txt", "/sitemap.xml"} == {"/plums", "/figs", "/dates"}


def test_a_raised_size_limit_fetches_only_the_file_that_was_too_large(unpack, clone_again):
    mirror, requested = clone_again(unpack("finished"), TROUBLED, max_file_size="1MB")
    assert (mirror.result.continued, mirror.saved("file")) == (True, ["/big.zip"])
    assert requested - {"/robots.txt", "/sitemap.xml", "/map.xml", "/missing.xml"} == {"/big.zip"}


def test_an_update_prunes_a_page_that_is_gone_and_keeps_one_that_is_denied(unpack, clone_again):
    before = tree((old := unpack("finished")).mirror)
    changes = {"/apples": reply(status=404), "/pears": reply(status=403), "/robots.txt": ""}
    mirror, _ = clone_again(old, TROUBLED | changes, max_file_size="10kB")
    after = tree(mirror.folder)
    assert before.keys() - after.keys() == {"apples/index.html"}
    assert (after["pears/index.html"], mirror.result.kept) == (before["pears/index.html"], 1)


def test_an_interrupted_update_continues_from_its_draft(unpack, clone_again):
    old = unpack("interrupted")
    assert [file.name for file in old.databases] == ["store.sqlite", "draft.sqlite"]
    mirror, requested = clone_again(old, EDITED)
    assert (mirror.result.continued, mirror.saved()) == (True, sorted(["/", "/new", *FRUIT]))
    assert requested & {"/", "/new", *FRUIT} == {"/new", "/pears"}  # what was denied may open to a new login
    assert "All about pears" in mirror.text("/pears")
    assert "../new/index.html" in mirror.text("/dates")
    assert list(map(version, old.databases)) == [FORMAT]


def test_a_logged_in_crawl_stays_private(unpack, clone_again):
    before = tree((old := unpack("logged_in")).mirror)
    for _ in ("in format 1", "migrated"):
        with pytest.raises(kage_py.KageError, match="--include-private"):
            kage_py.pack(old.mirror, old.out / "site.wacz")
        mirror, requested = clone_again(old, MEMBERS, header=LOGIN)
        assert (mirror.result.exit_code, "/account" in requested, "/logout" in requested) == (0, True, False)
        assert SESSION not in repr(tree(mirror.folder))
        assert mirror.file("/account").read_bytes() == before["account/index.html"]


def test_alterations_are_still_no_warnings(unpack, clone_again):
    mirror, requested = clone_again(unpack("altered"), {}, header=LOGIN, retry_failed=True)
    assert ("/" in requested, mirror.result.warnings) == (False, ())
    assert [(each.url, each.reason[:21]) for each in mirror.result.altered] == [(f"{URL}/", "a secret was replaced")]


def test_a_token_that_the_site_handed_out_stays_hidden(unpack):
    shutil.rmtree((old := unpack("altered")).mirror)
    kage_py.rebuild(old.mirror)
    assert "Your key is REDACTED" in (old.mirror / "index.html").read_text("utf-8")
    assert TOKEN not in repr(tree(old.mirror))
