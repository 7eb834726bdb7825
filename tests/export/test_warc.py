"""WARC and WACZ, read back by warcio."""

import gzip
import io
import json
from hashlib import sha256
from zipfile import ZIP_STORED, ZipFile

import pytest
from warcio.archiveiterator import ArchiveIterator

import kage_py
from kage_py import pack
from kage_py.export.wacz import surt
from tests.export.conftest import ARTICLE
from tests.support.ftp import FILES, serving_ftp
from tests.support.server import html, links, redirect, reply


def records(data):
    """Their digests are checked as they are read."""
    return [(each, each.raw_stream.read()) for each in ArchiveIterator(io.BytesIO(data), check_digests="raise")]


def by_path(data, kind):
    found = [(each, body) for each, body in records(data) if each.rec_type == kind]
    return {
        "/" + each.rec_headers["WARC-Target-URI"].split("/", 3)[3]: (each.http_headers, body) for each, body in found
    }


@pytest.mark.browser
def test_it_holds_what_the_server_sent_and_not_what_was_rendered(packable, tmp_path):
    data = pack(packable.folder, tmp_path / "a.warc").file.read_bytes()
    answers, api = by_path(data, "response"), "/api?key=0123456789abcdef0123"
    assert data.startswith(b"WARC/1.1\r\n") and b"RENDERED" not in data and b"<script>" in answers["/app"][1]
    assert answers[api][1] == b'{"word": "rendered"}' and by_path(data, "request")[api][1] == b'{"q":[1,2]}'
    assert (answers["/old"][0].get_statuscode(), answers["/old"][0]["Location"]) == ("302", "/story")
    assert answers["/%C3%A9.pdf"][0]["Content-Disposition"] == 'inline; filename="é.pdf"'
    head, body = answers["/story"]
    assert ARTICLE.encode() in body and (head["Content-Encoding"], head["Content-Length"]) == (None, str(len(body)))
    assert b"biscuit" not in data and b"x-shop-login: " not in data.lower()
    names = [each.rec_headers["WARC-Record-ID"] for each, _ in records(data)]
    assert len(set(names)) == len(names)


@pytest.mark.browser
def test_a_wacz_describes_and_indexes_its_records(packable, tmp_path):
    with ZipFile(pack(packable.folder, tmp_path / "a.wacz", title="Mine").file) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
        assert archive.getinfo("archive/data.warc.gz").compress_type == ZIP_STORED
    package, warc = json.loads(parts["datapackage.json"]), parts["archive/data.warc.gz"]
    assert (package["title"], package["mainPageUrl"]) == ("Mine", f"{packable.origin}/")
    for listed in (*package["resources"], json.loads(parts["datapackage-digest.json"])):
        assert listed["hash"] == f"sha256:{sha256(parts[listed['path']]).hexdigest()}"
    lines = gzip.decompress(parts["indexes/index.cdx.gz"]).decode().splitlines()
    captures = {line.split(" ", 1)[1] for line in lines}  # some have two keys
    assert lines == sorted(lines) and len(captures) == sum(each.rec_type == "response" for each, _ in records(warc))
    index = {key: json.loads(fields) for key, _, fields in (line.split(" ", 2) for line in lines)}
    for fields in index.values():
        ((record, _),) = records(warc[int(fields["offset"]) :][: int(fields["length"])])
        assert record.rec_headers["WARC-Target-URI"] == fields["url"]
    assert any(key.endswith(")/api?__wb_method=post&key=0123456789abcdef0123&q=1&q.2_=2") for key in index)
    pages = [json.loads(line) for line in parts["pages/pages.jsonl"].splitlines()[1:]]
    assert len(pages) == 6 and {page["url"] for page in pages} <= {fields["url"] for fields in index.values()}


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("https://www.example.com/", "com,example)/"),
        ("http://a.example.com:8080/A//b/?z=1&a=%32", "com,example,a:8080)/a/b?a=2&z=1"),
        ("http://example.com/%C3%A9%2520x?q=a%20b", "com,example)/%c3%a9%20x?q=a%20b"),
    ],
)
def test_keys_are_those_that_pywb_looks_up(url, key):
    assert surt(url, url) == key


def test_after_an_update_it_holds_the_site_as_it_now_is(serve, clone):
    site = serve({"/": links("/a", "/b", "/c"), "/a": html("older"), "/b": html("dropped"), "/c": html("same")})
    clone(site.url, render="never")
    site.routes.update({"/": links("/a", "/c"), "/a": html("newer"), "/b": reply(status=404)})
    packed = pack(clone(site.url, render="never").folder, format="warc")
    data = gzip.decompress(packed.file.read_bytes())
    assert [word for word in (b"older", b"newer", b"dropped", b"same") if word in data] == [b"newer", b"same"]
    assert packed.pages == 3


def test_a_logged_in_crawl_needs_consent_and_still_keeps_its_credentials(serve, clone):
    routes = {"/": redirect("/home?access_token=T0KEN"), "/home": html("members only")}
    mirror = clone(serve(routes).url.replace("//", "//me:sesame@"), render="never")
    for format in ("warc", "wacz"):
        with pytest.raises(kage_py.UsageError, match="--include-private"):
            pack(mirror.folder, format=format)
    data = gzip.decompress(pack(mirror.folder, format="warc", include_private=True).file.read_bytes())
    assert b"members only" in data
    assert not [secret for secret in (b"T0KEN", b"sesame", b"bWU6c2VzYW1l", b"uthorization") if secret in data]
    assert pack(mirror.folder, format="zip").pages == 1


def test_a_token_in_the_seed_is_a_login(serve, clone):
    mirror = clone(serve({"/": html("words")}).url + "/?access_token=T0KEN", render="never")
    with pytest.raises(kage_py.UsageError, match="--include-private"):
        pack(mirror.folder, format="wacz")
    with ZipFile(pack(mirror.folder, format="wacz", include_private=True).file) as archive:
        parts = [gzip.decompress(archive.read(n)) if n.endswith(".gz") else archive.read(n) for n in archive.namelist()]
    assert b"words" in b"".join(parts) and b"T0KEN" not in b"".join(parts)


@pytest.mark.browser
def test_a_password_that_a_page_sends_is_a_login_and_is_left_out(serve, clone):
    script = """const password = 'ses' + 'ame', form = new FormData(); form.set('password', password);
      const bodies = [JSON.stringify({user: {name: 'me', password}}), new URLSearchParams({name: 'me', password}), form,
        JSON.stringify({query: `login(password: "${password}")`})];
      Promise.all(bodies.map((body, n) => fetch('/in/' + n, {method: 'POST', body})))
        .then(() => document.body.append('in'))"""
    mirror = clone(serve({"/": html(script=script), "*": reply("{}", "application/json")}).url)
    with pytest.raises(kage_py.UsageError, match="--include-private"):
        pack(mirror.folder, format="warc")
    data = gzip.decompress(pack(mirror.folder, format="warc", include_private=True).file.read_bytes())
    sent = [by_path(data, "request")[f"/in/{n}"][1] for n in range(4)]
    assert sent == [b'{"user":{"name":"me","password":""}}', b"name=me", b"", b""] and b"sesame" not in data


def test_ftp_gets_no_made_up_http(clone, tmp_path):
    with serving_ftp(tmp_path / "root") as server:
        mirror = clone(server.url)
    with ZipFile(pack(mirror.folder, format="wacz").file) as archive:
        found = records(archive.read("archive/data.warc.gz"))
    assert {each.rec_type for each, _ in found} == {"warcinfo", "resource", "conversion"}
    assert sorted(body for each, body in found if each.rec_type == "resource") == sorted(FILES.values())
