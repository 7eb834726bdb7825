"""The filter language, `kage filter-test`, and --filter in a crawl."""

import codecs
import re
import shlex
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kage_py.options.rules import MOST_CHARACTERS, parse_pattern, rule_file, rule_list
from kage_py.policy.filters import KB, FilterMatch, Filters, Wildcards
from tests.support.crawling import unsized
from tests.support.mirror import kage
from tests.support.server import html, links, png, redirect, reply


def ruling(rules, address, in_scope=True):
    return Filters([rules]).ruling(address if "://" in address[:8] else f"https://{address}", in_scope)


@pytest.mark.parametrize(
    ("pattern", "matching", "others"),
    [
        ("*.pdf", "h.test/x/Y.PDF h.test/y.pdf?v=2 h.test/get?n=y.pdf h.test/y.pdf#p2", "h.test/y.pdfs h.test/#y.pdf"),
        ("*.pdf*[]", "h.test/y.pdf", "h.test/y.pdf?v=2"),
        ("h.test/*", "h.test/ http://h.test/x ftp://me:pw@h.test/x", "www.h.test/ h.test:81/"),
        ("/shop/*", "", "h.test/shop/x"),
        ("http://h.test/*", "http://h.test/x", "https://h.test/x"),
        ("*://h.test/*", "http://h.test/x https://h.test/x", "g.test/x"),
        ("*:*", "h.test/wiki/Talk:Cats", "h.test/wiki/Cats"),
        ("*[name].h.test/*", "a.b.h.test/x", "h.test/x g.test/a.h.test/x"),
        ("h.test/*[FILE]", "h.test/ h.test/x;y h.test/x?to=/y", "h.test/x/y"),
        ("h.test/*[path].js", "h.test/x/y.js", "h.test/x?y.js"),
        ("h.test/go*[param]", "h.test/go h.test/go?to=/y", "h.test/gone"),
        ("h.test/go*[param]z", "h.test/goz h.test/go?xyz", "h.test/goxyz"),
        ("h.test/p*[0-9,x,-]/", "h.test/p/ h.test/p1-x2/", "h.test/pX/ h.test/p1,2/"),
        (r"h.test/*[\*\[\]\,]", "h.test/*[], h.test/", "h.test/x"),
        ("h.test/x?[y]", "h.test/x?[y]", "h.test/xx[y] h.test/x?y"),
        ("*/café/*", "h.test/caf%C3%A9/ h.test/CAF%c3%89/x", "h.test/cafe/"),
        ("*/a%20b/*", "h.test/a%20b/", "h.test/ab/"),
        ("*/shop/*", "h.test/%73hop/", "h.test/x%2Fshop%2F"),
        ("bücher.test/*", "xn--bcher-kva.test/", "xn--.test/"),
    ],
)
def test_patterns(pattern, matching, others):
    refused = [url for url in f"{matching} {others}".split() if not ruling(f"-{pattern}", url).by_url.admits]
    assert refused == matching.split()


def test_the_last_match_decides_and_else_the_scope():
    rules = "-*/old/* +*.pdf -http://*"
    assert ruling(rules, "h.test/old/x.pdf", in_scope=False).by_url == FilterMatch(True, "+*.pdf")
    assert ruling(rules, "h.test/old/x").by_url == FilterMatch(False, "-*/old/*")
    assert ruling(rules, "http://h.test/x.pdf").by_url == FilterMatch(False, "-http://*")
    assert [ruling(rules, "h.test/x", scope).by_url for scope in (True, False)] == [
        FilterMatch(True),
        FilterMatch(False),
    ]


@pytest.mark.parametrize(
    ("rules", "in_scope", "kept", "largest"),
    [
        ("-*[<10]", True, [10, 50, 50.9, 51], 0),
        ("-*[>50]", True, [0, 9.9, 10, 50, 50.9], 51 * KB - 1),
        *(
            (rules, True, [10, 50, 50.9], 51 * KB - 1)
            for rules in ("-*[<10>50]", "-*[<10]*[>50]", "-*[<10] -*[>50]", "-*.gif*[> 50 < 10]", "-* +*[<51>9]")
        ),
        ("-*.png*[<10>50]", True, [0, 9.9, 10, 50, 50.9, 51], 0),
        ("-*[>9] +*.gif", True, [0, 9.9, 10, 50, 50.9, 51], 0),
        ("-*[<51>9]", True, [0, 9.9, 51], 0),
        ("+*.gif*[]*[<10]", False, [0, 9.9], 10 * KB - 1),
    ],
)
def test_sizes(rules, in_scope, kept, largest):
    ruled = ruling(rules, "h.test/x.gif", in_scope)
    assert ruled.by_url.admits
    assert [size for size in (0, 9.9, 10, 50, 50.9, 51) if ruled.by_size(int(size * KB)).admits] == kept
    assert ruled.largest == largest


def test_what_no_size_could_save_is_refused_before_the_request():
    assert ruling("-*[<10] -*[>5]", "h.test/x").by_url == FilterMatch(False, "-*[<10]")
    assert ruling("-*[<10]", "h.test/x", in_scope=False).by_url.admits is False


def test_mime_rules_only_narrow():
    filters = Filters(["-*.wav -mime:audio/* +MIME:audio/wav", "-mime:application/zip"])
    assert filters.by_mime("Audio/OGG; codecs=opus") == FilterMatch(False, "-mime:audio/*")
    assert filters.by_mime("audio/wav") == FilterMatch(True, "+MIME:audio/wav")
    assert filters.by_mime("application/x-zip-compressed").admits is False
    assert filters.by_mime("text/html") == FilterMatch(True)
    assert filters.ruling("https://h.test/x.wav").by_url == FilterMatch(False, "-*.wav")


AS_REGEX = {
    "a": "[aA]",
    "/": "/",
    "?": r"\?",
    "*": ".*",
    "*[file]": "[^/?]*",
    "*[param]": r"(\?.*)?",
    "*[a,/]": "[a/]*",
}


@given(
    st.lists(st.lists(st.sampled_from(list(AS_REGEX)), min_size=1, max_size=5), max_size=6),
    st.text("aAb/?", max_size=7),
)
def test_patterns_matched_together_agree_with_a_regular_expression_for_each(patterns, text):
    expected = [
        n for n, tokens in enumerate(patterns) if re.match("".join(map(AS_REGEX.get, tokens)) + r"(\?|$)", text)
    ]
    assert sorted(Wildcards(parse_pattern("".join(tokens)) for tokens in patterns).matching(text)) == expected


def test_a_pattern_that_would_backtrack_for_ever_is_answered():
    rules = "-" + "*a*[a-z]*[path]" * 200 + "b"
    assert ruling(rules, "h.test/" + "a" * 4000).by_url.admits
    assert not ruling(rules, "h.test/" + "a" * 4000 + "b").by_url.admits


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("*.gif", "starts with + to admit"),
        ("- *.gif", "pattern is missing"),
        ("+mime:", "pattern is missing"),
        ("-*[a-z", "not closed"),
        ("-*[a\\", "not closed"),
        ("-*[z-a]", "runs backwards"),
        ("-*[,]", "comma"),
        ("-*[>5MB]", "whole number of KB"),
        ("-*[]x", "only a size"),
        ("-mime:image/*[>5]", "rule of its own"),
        pytest.param("-" + "x" * MOST_CHARACTERS, "longer than 200,000", id="long"),
        (5, "not a rule"),
    ],
)
def test_a_bad_rule_is_named_with_its_cause(rule, cause):
    with pytest.raises(ValueError, match=re.escape(cause)):
        rule_list(rule)


@pytest.mark.parametrize(("mark", "encoding"), [(codecs.BOM_UTF8, "utf-8"), (b"", "utf-16"), (b"", "utf-8")])
def test_a_file_of_rules_as_editors_save_it(tmp_path, mark, encoding):
    (file := tmp_path / "rules").write_bytes(mark + "-*é* \r\n\r\n# note\r\n\t+a* +*#b  # why\r\n".encode(encoding))
    assert rule_file(file) == "-*é* +a* +*#b"


def test_the_command_prints_what_the_manual_shows():
    manual = (Path(__file__).parents[2] / "docs/filters.md").read_text("utf-8")
    command, output = re.search(r"^kage (filter-test .*?)\n.*?```text\n(.*?)```", manual, re.S | re.M).groups()
    assert kage(*shlex.split(command)).stdout == output


def test_the_command_takes_rules_as_arguments_of_their_own_in_their_order():
    done = kage(
        "filter-test", "--filter", "-*", "+*.gif", "-*/ads/*", "--filter", "+*b*", "h.test/ads/a.gif", "h.test/ads/b"
    )
    assert done.stdout == "https://h.test/ads/a.gif: refused by -*/ads/*\nhttps://h.test/ads/b: admitted by +*b*\n"


def test_the_command_takes_a_file_a_size_and_a_type(tmp_path):
    (file := tmp_path / "rules").write_text("-* -mime:image/*\n")

    def verdict(*arguments):
        done = kage("filter-test", "--filter", "+*[<10]", "--filter-file", file, *arguments, "h.test/x")
        return done.returncode, (done.stdout + done.stderr).removeprefix("https://h.test/x: ")

    hints = "  its size can change that: +*[<10] (try --size)\n  its type can change that: -mime:image/* (try --mime)\n"
    assert verdict() == (0, f"admitted by +*[<10]\n{hints}")
    assert verdict("--size", "10KiB") == (0, "refused by -*\n")
    assert verdict("--size", "9KiB", "--mime", "image/png") == (0, "refused by -mime:image/*\n")
    file.write_text("-*\n\n-*[x\n")
    assert verdict() == (2, f"kage: --filter-file: '{file}', line 3: '-*[x': *[ is not closed\n")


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
    assert mirror.result.skipped["filter -*/no/*"] == 3
    assert [each.detail for each in mirror.result.warnings] == ["--filter '+*/excluded'"]  # --exclude comes first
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
