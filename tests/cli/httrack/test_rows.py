"""Each row of the table changes what happens."""

from functools import cache
from typing import NamedTuple

import pytest

from kage_py.cli.httrack import OPTIONS
from tests.cli.httrack import test_flow, test_runs  # noqa: F401 (they add to COVERED)
from tests.cli.httrack.support import COVERED, START, call, fill, httrack
from tests.support.server import serving

HERE = "example.com/a/b/"
ZIP, DEEP, PICTURE, ABOVE = (
    f"{HERE}LongFileName.zip",
    f"{HERE}c/deep.html",
    "example.com/img/i.png",
    "example.com/a/index.html",
)
BLOG, OTHER, FAR = "blog.example.com/blog/index.html", "other.com/o/index.html", "far.org/far/index.html"
CLOSED, SHY, LIST = f"{HERE}closed.html", f"{HERE}c/shy.html", f"{HERE}list0002.html"


class Case(NamedTuple):
    words: str
    shows: object  # true of a run with the words, and false of one without
    base: str = ""
    seed: str = "/a/b/"


def scripts(words, base, *pages):
    expected = sorted(["index.html", *(f"example.com/s/{page}.html" for page in ("index", *pages))])
    return Case(words, lambda r: r.site == expected, f"--render never {base}", "/s/")


CASES = {
    "-w": Case("-w", lambda r: r.has(DEEP), "-g"),
    "-g": Case("-g", lambda r: list(r.files) == ["index.html"] and len(r.hits) == 2 and not r.has_state),
    "-Y": Case("-Y", lambda r: r.has(FAR, "other.com/o/next.html") and r.lacks("other.com/up.html", ABOVE)),
    "--spider": Case("--spider", lambda r: r.code == 4 and not r.files and {"/far/", "/a/b/c/deep.html"} <= {*r.paths}),
    "--testlinks": Case("--testlinks", lambda r: "/x/dead" in r.out and "/a/b/c/deep.html" not in r.paths),
    "-p0": Case("-p0", lambda r: r.code == 4 and not r.files and "gone.html" in r.out and "/far/" not in r.paths),
    "-p1": Case(
        "-p1", lambda r: r.has(DEEP) and r.lacks(f"{HERE}text.txt") and "png" not in str(r.paths) and r.lacks(ZIP)
    ),
    "-p2": Case("-p2", lambda r: r.site == [ZIP, f"{HERE}text.cgi.txt", PICTURE]),
    "-p3": Case("-p3", lambda r: r.has(ZIP, START), "-p1"),
    "-#0 PATTERN": Case("-#0 */b/", lambda r: "admitted by +*/b/" in r.out and not r.hits),
    "-r1": Case("-r1", lambda r: r.site == [START, PICTURE, "index.html"]),
    "-rN": Case("-r2", lambda r: r.has(LIST) and r.lacks(DEEP)),
    "-S": Case("-S", lambda r: r.has(LIST) and r.lacks(f"{HERE}c/index.html", ABOVE)),
    "-D": Case("-D", lambda r: r.has(DEEP) and r.lacks(ABOVE), "-B"),
    "-U": Case("-U", lambda r: r.has(ABOVE, LIST, "example.com/x/y.html") and r.lacks(DEEP)),
    "-B": Case("-B", lambda r: r.has(ABOVE, DEEP) and r.lacks(BLOG)),
    "-a": Case("-a", lambda r: r.lacks(BLOG), "-e"),
    "-d": Case("-d", lambda r: r.has(BLOG) and r.lacks(OTHER, ABOVE)),
    "-l": Case("-l", lambda r: r.has(BLOG, OTHER) and r.lacks(FAR)),
    "-e": Case("-e", lambda r: r.has(FAR, "other.com/up.html") and r.lacks(ABOVE)),
    "-%eN": Case("-%e1", lambda r: r.has(ABOVE, OTHER) and r.lacks("other.com/o/next.html"), "-%e2"),
    "-n": Case("-n", lambda r: [name for name in r.site if "/x/" in name] == ["example.com/x/f.zip"]),
    "-t": Case("-t", lambda r: "1  tested link: HTTP 404" in r.out and "/far/" in r.paths and r.lacks(FAR)),
    "-%P": scripts("-%P", "-%P0", "there", "inline", "file"),
    "-j": scripts("-j", "-j0", "there", "inline", "file"),
    "-j5": scripts("-j5", "", "there", "inline"),
    "-%P0": scripts("-%P0", ""),
    "-mN": Case("-m100", lambda r: r.has(DEEP) and r.lacks(ZIP, PICTURE)),
    "-mN,N": Case("-m1000,4000", lambda r: r.has(PICTURE, LIST) and r.lacks(ZIP, DEEP)),
    "-MN": Case("-M1", lambda r: r.has(START) and r.lacks(LIST) and "Stopped at your limit" in r.out),
    "-#LN": Case("-#L2", lambda r: "Saved 2 pages" in r.out),
    "-NN": Case("-N2", lambda r: r.has("web/html/list0002.html", "web/images/longfilename.zip")),
    "-N TEMPLATE": Case("-N %t/%n%[id:-].%t", lambda r: r.has("html/list-4.html", "png/i.png")),
    "-L0": Case("-L0", lambda r: r.has("EXAMPLE_/A/B/LONGFILE.ZIP", "EXAMPLE_/A/B/INDEX.HTM")),
    "-L": Case("-L1", lambda r: r.has(ZIP), "-L0"),
    "-L2": Case("-L2", lambda r: r.has("EXAMPLE_COM/A/B/LONGFILENAME.ZIP")),
    "-K0": Case("-K0", lambda r: r.hrefs[0] == "c/index.html", "-K"),
    "-K": Case("-K", lambda r: r.hrefs[0].startswith("http://example.com:") and r.has(DEEP)),
    "-K3": Case("-K3", lambda r: r.hrefs[0] == "/a/b/c/" and r.hrefs[-1].startswith("http://far.org")),
    "-K4": Case("-K4", lambda r: r.hrefs[:2] == ["c/", "list.php?id=4&x=y"]),
    "-%p": Case("-%p", lambda r: r.hrefs[0] == "c/" and b"Mine" not in r.files[START], "-%F Mine"),
    "-x": Case(
        "-x", lambda r: "/_kage/external.html?link=http://far.org" in r.hrefs[-1] and r.has("_kage/external.html")
    ),
    "-o": Case(
        "-o", lambda r: "_errors" in r.hrefs[3] and b"HTTP 404" in r.files[f"_kage/_errors/{HERE}gone.html"], "-o0"
    ),
    "-%q": Case("-%q", lambda r: r.hrefs[1] == "list0002.html?id=4&x=y", "-%q0"),
    "-I": Case("-I", lambda r: r.has("index.html"), "-I0"),
    "-%I": Case("-%I", lambda r: r.has("_kage/search.html")),
    "-%F TEXT": Case("-%F '<!-- %s %s -->'", lambda r: r.files[DEEP].endswith(b" /a/b/c/deep.html --></body></html>")),
    "-b": Case("-b1", lambda r: "taste=plain" in r.sent("Cookie"), "-b0"),
    "-s0": Case("-s0", lambda r: r.has(CLOSED, SHY)),
    "-s": Case("-s2", lambda r: r.lacks(CLOSED, SHY), "-s0"),
    "-u0": Case("-u0", lambda r: r.has(f"{HERE}odd.txt")),
    "-u": Case("-u2", lambda r: r.has(f"{HERE}odd.txt.html"), "-u0"),
    "-%A RULE": Case("-%A php3,cgi=text/html", lambda r: r.has(f"{HERE}text.html", f"{HERE}cgi.html")),
    "-F TEXT": Case("-F 'Mine 1'", lambda r: r.sent("User-Agent") == {"Mine 1"}),
    "-%l TAGS": Case("-%l 'fr, en, *'", lambda r: r.sent("Accept-Language") == {"fr,en;q=0.9,*;q=0.8"}),
    "-%R URL": Case("-%R http://from.test/", lambda r: r.sent("Referer") == {"http://from.test/"}),
    "-%E ADDRESS": Case("-%E me@from.test", lambda r: r.sent("From") == {"me@from.test"}),
    "-%a TYPES": Case("-%a text/*", lambda r: r.sent("Accept") == {"text/*"}),
    "-%X HEADER": Case("-%X 'X-Magic: 42'", lambda r: r.sent("X-Magic") == {"42"}),
    "-C0": Case("-C0", lambda r: r.has(START) and not r.has_state),
    "-q": Case("-q", lambda r: len((r.out + r.err).splitlines()) == 1),
    "-v": Case("-v", lambda r: "/img/i.png: 200" in r.err),
    "-f": Case("-f2", lambda r: b"/gone.html: 404" in r.files.get("hts-log.txt", b"") and "GET" not in r.err),
}


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    with serving({}) as server:
        fill(server)
        yield cache(lambda line, seed: httrack(server, tmp_path_factory.mktemp("row"), line.strip(), seed))


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_a_row_changes_what_happens(fresh, case):
    after = fresh(f"{case.base} {case.words}".strip(), case.seed)
    assert case.shows(after), (after.site, after.out, after.err)
    assert not case.shows(before := fresh(case.base, case.seed))
    assert before.code == 0


def test_every_row_is_shown_somewhere():
    assert {row.usage for row in OPTIONS if row.gives} == CASES.keys() | COVERED


@pytest.mark.parametrize("row", [row for row in OPTIONS if not row.gives], ids=lambda row: row.usage)
def test_the_other_rows_are_named_with_their_reason(row):
    for spelling in row.spellings:
        is_numbered = row.usage.endswith("N") and len(row.usage) > 3
        typed = (f"{spelling}=4" if spelling[1] == "-" else f"{spelling[:-1]}4") if is_numbered else spelling
        code, _, err = call("httrack", "example.com", "--dry-run", typed, *["value"] * row.takes_argument)
        verdict = f"has no effect: {row.note}" if row.note else f"is not supported: {row.refuse}"
        assert (code, err) == (0 if row.note else 2, f"kage: {typed.partition('=')[0]} {verdict}\n")
