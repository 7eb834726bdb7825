"""--filter in a crawl. What the rules themselves mean is tested with the matcher."""

import pytest

from tests.crawl.test_links import unsized
from tests.support.server import html, links, png, redirect, reply


def test_rules_admit_beyond_the_scope_and_refuse_within_it(serve, clone, tmp_path):
    targets = ["/a", "/no/x", "/no/yes", "/via", "/excluded", "{other}/in", "{other}/in/robots", "{other}/out"]
    home = links(*targets) + '<img src="/no/a.png"><img src="/moved.png"><img src="/b.png">'
    routes = {"/": home, "/via": redirect("/no/y"), "/moved.png": redirect("/no/c.png"), "/b.png": png("red")}
    server = serve(routes | {"/robots.txt": "User-agent: *\nDisallow: /in/robots", "*": html()})
    (rules := tmp_path / "rules.txt").write_text("-*/no/*\n")
    seed = server.url.replace("://", "://ann:secret@")
    mirror = clone(seed, filter_file=rules, filter="+*/yes +*/in* +*/excluded", exclude="/excluded")
    assert (mirror.saved(), mirror.saved("asset")) == (["/", "/a", "/in", "/no/yes"], ["/b.png"])
    assert [path for path in server.paths if path.startswith("/no/")] == ["/no/yes"]
    assert (mirror.result.skipped["filter -*/no/*"], mirror.result.warnings) == (3, ())
    assert not any("Authorization" in hit.headers for hit in server.hits if hit.host in server.other)


def test_the_seed_passes_any_rule(serve, clone):
    assert clone(serve({"*": links("/a")}).url, filter="-* -mime:* -*[<10]").saved() == ["/"]


@pytest.mark.parametrize(
    ("rules", "kept"),
    [("-*[<10>50]", ["/20.png", "/20.zip", "/page"]), ("-mime:application/* -mime:text/*", ["/1.png", "/20.png"])],
)
def test_size_and_type_rules_hold_for_pages_files_and_assets(serve, clone, rules, kept):
    files = {f"/{size}.zip": unsized(bytes(size * 1024)) for size in (1, 20, 90)} | {"/page": html(" " * 20_000)}
    pictures = {f"/{size}.png": reply(bytes(size * 1024), "image/png") for size in (1, 20)}
    home = links(*files) + "".join(f'<img src="{path}">' for path in pictures)
    mirror = clone(serve(files | pictures | {"/": home}).url, filter=rules)
    assert sorted(mirror.saved() + mirror.saved("file") + mirror.saved("asset")) == ["/", *kept]
    assert (sum(mirror.result.skipped.values()), mirror.result.warnings) == (6 - len(kept), ())


@pytest.mark.parametrize(("rule", "kept"), [("-*.png*[>50]", []), ("-*/mv*[>50]", ["/big.png", "/mv"])])
def test_size_rules_hold_for_each_hop_of_an_asset(serve, clone, rule, kept):
    routes = {"/": html("<img src=/mv><a href=/a>a</a>"), "/a": html("<img src=/big.png>"), "/mv": redirect("/big.png")}
    mirror = clone(serve(routes | {"/big.png": bytes(80_000)}).url, filter=rule)
    assert (mirror.saved("asset"), mirror.result.warnings) == (kept, ())
