"""Sites without end are cut off and reported; large real ones are not."""

import calendar
from base64 import b64encode
from datetime import date, timedelta
from hashlib import md5
from itertools import count, product

import pytest

from kage_py.guards import traps
from tests.support.mirror import tree
from tests.support.server import html, links, png, reply

IDS = count()


def anchors(*targets):
    return "".join(f'<a href="{target}">go</a> ' for target in targets)


def month_view(address):
    def page(request):
        year, month = map(int, (request.query.get("m") or request.path[5:].replace("/", "-")).split("-")[:2])
        steps = [divmod(year * 12 + month - 1 + step, 12) for step in (-12, -1, 1, 12)]
        event = anchors("/event") if (year, month) == (2028, 3) else ""
        near = anchors(*(address.format(y, m + 1) for y, m in steps))
        return f"{calendar.month(year, month)} made in 0{next(IDS) % 100} ms {near}{event}"

    return address.format(2027, 1), page


def day_view(request):
    day = date.fromisoformat(request.path[4:])
    following = anchors(f"/on/{day + timedelta(1)}")
    return f"{day:%A, %d/%m/%Y}, week {day:%W}: 0 events. Made in 0.{next(IDS) + 5000} seconds {following}"


def new_id():
    return md5(str(next(IDS)).encode()).hexdigest()


def sessions(extra="", link="/{name}?s={token}"):
    def page(request):
        token = new_id()
        targets = (link.format(name=name, token=token, other=new_id()) for name in "abc")
        return request.path[-1] + extra.format(token=token, other=new_id()) + anchors(*targets)

    return "/a", page, traps.SESSIONS.reason, 40


TRAPS = {
    "lengthening": ("/t/", lambda _: anchors(*(f"{name}/" for name in "abcde")), traps.LENGTHENS, 35),
    "lengthening-noisy": ("/t/", lambda _: f"Hit {next(IDS)}" + anchors("a/", "b/", "c/"), traps.LENGTHENS, 20),
    "lengthening-shown": ("/t/", lambda request: request.path + anchors("a/", "b/"), traps.LENGTHENS, 35),
    "lengthening-new": ("/t/", lambda request: "x" * len(request.path) + anchors("more/"), traps.REPEATS, 7),
    "days": ("/on/2027-01-01", day_view, traps.CALENDAR.reason, 150),
    "calendar-query": (*month_view("/cal?m={}-{:02}"), traps.CALENDAR.reason, 300),
    "calendar-path": (*month_view("/cal/{}/{:02}/"), traps.CALENDAR.reason, 300),
    "sessions": sessions(),
    "sessions-in-pictures": sessions('<img src="/captcha.png?s={token}">'),
    "sessions-in-paths": sessions('<img src="/{token}/logo.png"><a href="/{token}/terms.pdf">', "/{token}/{name}"),
    "sessions-and-cache-busters": sessions('<img src="/logo.png?id={other}"><svg id="{other}"></svg>'),
    "an-id-for-each-link": sessions(link="/{other}/{name}"),
    "past-the-end": ("/?p=1", lambda r: "Nothing" + anchors(f"?p={int(r.query['p']) + 1}"), traps.VARIANTS.reason, 40),
}


def lower_patience(monkeypatch, patience):
    for name in ("CALENDAR", "VARIANTS"):
        monkeypatch.setattr(traps, name, getattr(traps, name)._replace(patience=patience))


def trapped(name):
    start, page = TRAPS[name][:2]

    def answer(request):
        if request.path.endswith((".png", ".pdf")):
            return reply(png(f"#{new_id()[:6]}" if "captcha" in request.path else "red"), "image/png")(request)
        body = links(start) if request.path_qs == "/" else "Party" if request.path == "/event" else page(request)
        return reply(html(body))(request)

    return {"*": answer, "/robots.txt": "", "/sitemap.xml": ""}


@pytest.mark.slow
@pytest.mark.parametrize("name", TRAPS)
def test_a_trap_is_cut_off_with_a_warning(serve, clone, monkeypatch, name):
    lower_patience(monkeypatch, 30)
    mirror = clone(serve(trapped(name)).url, max_pages=TRAPS[name][3])
    assert {problem.reason for problem in mirror.result.warnings} == {TRAPS[name][2]}
    assert (mirror.result.remaining, mirror.result.exit_code) == (0, 0)
    assert ("/event" in mirror.saved()) == name.startswith("calendar")


@pytest.mark.slow
@pytest.mark.parametrize(("name", "patience"), [("days", 200), ("past-the-end", 200)])
def test_the_cut_comes_where_the_manual_says(serve, clone, name, patience):
    """The other tests lower the patience, to be quick. The first pages of a trap are news, and do not count."""
    result = clone(serve(trapped(name)).url, max_pages=2 * patience).result
    assert {problem.reason for problem in result.warnings} == {TRAPS[name][2]}
    assert (patience < result.pages < patience * 1.3, result.remaining) == (True, 0), result.pages


def test_a_calendar_ends_three_years_after_its_last_event_and_keeps_the_way_there(serve, clone, tmp_path):
    def half_year(request):
        year, month = int(request.query["y"]), int(request.query["month"])
        earlier = anchors(f"?y={year - (month < 7)}&month={(month + 6) % 12}")
        return reply(html(f"{calendar.month(year, month)} {'Party' * ((year, month) == (2026, 3))}{earlier}"))(request)

    server = serve({"/cal": half_year})
    mirror = clone(start := server.url + "/cal?y=2027&month=9", render="never")
    assert server.paths[-1] == "/cal?y=2023&month=3"
    assert [problem.reason for problem in mirror.result.warnings] == [traps.CALENDAR.reason]
    kept = ("2025&month=9", "2026&month=3", "2026&month=9", "2027&month=3", "2027&month=9")
    assert mirror.saved() == [f"/cal?y={date}" for date in kept]
    clone(start, render="never", out=tmp_path / "parts", max_pages=8)
    assert tree(clone(start, render="never", out=tmp_path / "parts").folder) == tree(mirror.folder)


@pytest.mark.slow
def test_the_cut_is_the_same_for_any_workers_and_across_runs(serve, clone, tmp_path, monkeypatch):
    lower_patience(monkeypatch, 10)
    server = serve(trapped("past-the-end"))
    whole = clone(server.url, out=tmp_path / "whole", workers=1)
    clone(server.url, workers=16, max_pages=whole.result.pages - 5)
    parts = clone(server.url, workers=16)
    assert (parts.result.continued, parts.result.warnings) == (True, whole.result.warnings)
    assert whole.result.warnings
    assert tree(parts.folder) == tree(whole.folder)


@pytest.mark.slow
@pytest.mark.parametrize(
    "address",
    ["/index.php?id={}", "/index.php?view=article&id={}&menu=3", "/blog/page/{}/", "/diary/2020/01/?day={}"],
)
def test_a_chain_of_real_pages_is_never_cut(serve, clone, monkeypatch, address):
    lower_patience(monkeypatch, 3)
    pages = {address.format(n): html(f"Item {70_000 + n}" + anchors(address.format(min(n + 1, 29)))) for n in range(30)}
    result = clone(serve(pages).url + address.format(0)).result
    assert (result.pages, result.warnings) == (30, ())


@pytest.mark.parametrize("address", ["/list?page={}", "/list?by=name&page={}"])
def test_pages_with_the_same_words_are_real_if_they_lead_somewhere(serve, clone, monkeypatch, address):
    lower_patience(monkeypatch, 3)
    names = [md5(bytes(number)).hexdigest() for number in range(10)]
    routes = {address.format(n): anchors(f"/get/{names[n]}", address.format(min(n + 1, 9))) for n in range(10)}
    routes |= {f"/get/{name}": anchors(f"/{name}.pdf") for name in names} | {f"/{name}.pdf": b"%PDF" for name in names}
    result = clone(serve(routes).url + address.format(0)).result
    assert (result.pages, result.files, result.warnings) == (20, 10, ())


def photo(request):
    return reply(png("#" + md5(request.path_qs.encode()).hexdigest()[:6]), "image/png")(request)


SERIES = {  # the address of a page, and all that tells it from its neighbours
    "picture-by-path": ("/a/{id}", '<img src="/media/{id}.png?w=800">'),
    "picture-by-query": ("/b/{id}", '<img src="/thumb?h={id}">'),
    "picture-with-its-own-id": ("/c?p={id}", '<img src="/thumb?k={other}">'),
    "picture-that-links-to-itself": ("/d/{id}", '<a href="/media/{other}.png"><img src="/thumb?f={other}"></a>'),
    "background": ("/e/{id}", '<p style="background:url(/thumb?b={other})">'),
    "data-picture": ("/f/{id}", '<img src="data:image/png;base64,{data}">'),
    "drawing": ("/g/{id}", '<svg><circle r="{n}"/></svg>'),
    "numbered-drawing": ("/puzzle/{n}", '<svg><circle r="{n}"/></svg>'),
    "recording": ("/h/{id}", '<audio src="/media/stream?t={other}"></audio>'),
    "download": ("/i/{id}", '<a href="/media/{other}.pdf">Download</a>'),
    "download-by-its-id": ("/j/{id}", '<a href="/media/get/{id}">Download</a>'),
    "small-figures": ("/weather/2020/01/{n}", "High {high} Low {low}"),
    "large-figures": ("/steps/2020/01/{n}", "Steps: 7{n:03}"),
    "nested-albums": ("/k/{folders}", '<img src="/media/{n}.png">'),
    "nested-files": ("/l/{folders}", '<a href="{n}.pdf">Minutes</a>'),
}
LENGTH = 12


def series(address, body):
    def fill(text, n):
        ids = {name: md5(f"{name}{n}".encode()).hexdigest() for name in ("id", "other")}
        figures = {"n": n + 1, "high": 40 + n // 4, "low": 30 + n % 4, "folders": "older/" * min(n, 4)}
        return text.format(**ids, **figures, data=b64encode(png((n, 0, 0))).decode())

    return {fill(address, n): html(f"Holiday {fill(body, n)}{anchors(fill(address, n + 1))}") for n in range(LENGTH)}


@pytest.mark.slow
def test_a_series_with_the_same_words_is_real_if_anything_else_differs(serve, clone, monkeypatch):
    lower_patience(monkeypatch, 3)
    each = {name: series(*SERIES[name]) for name in SERIES}
    routes = {path: page for pages in each.values() for path, page in pages.items()}
    server = serve(routes | {"/": links(*(next(iter(pages)) for pages in each.values())), "*": photo})
    mirror = clone(server.url, no_sitemap=True)
    assert [name for name, pages in each.items() if not set(mirror.saved()) >= set(pages)] == []
    assert mirror.result.warnings == ()
    assert [path for path in server.paths if "thumb" in path and server.paths.count(path) > 1] == []


@pytest.mark.parametrize(
    ("page", "link"),
    [
        ("/", "/a/a/a/a/a/aardvark"),
        ("/a/a/a/a/a/aardvark", "/a/a/a/a/a/aardwolf"),
        ("/m/a/m/b/m/c/m/d/", "/m/a/m/b/m/c/m/d/m/e/"),
        ("/repo/src/main/java/com/x/y/z/A", "/compare/repo/src/main/java/com/x/y/z/A/repo/src/main/java/com/x/y/z/A"),
        ("/1/1/1/1/1/", "/1/1/1/1/1/1/"),
    ],
)
def test_ordinary_paths_repeat_too(page, link):
    assert not traps.over_limit(f"http://x{link}")
    assert not traps._repeats_further(f"http://x{link}", f"http://x{page}")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["lengthening", "lengthening-new", "sessions", "past-the-end"])
def test_follow_traps_lifts_a_cut(serve, clone, monkeypatch, name):
    lower_patience(monkeypatch, 3)
    result = clone(serve(trapped(name)).url, max_pages=40, follow_traps=True).result
    assert (result.pages, result.warnings) == (40, ())


@pytest.mark.browser
def test_a_view_that_an_id_chooses_is_no_place_in_another(serve, clone):
    script = """const [view, id] = location.hash.slice(2).split('?id=');
    const views = {photo: `Holiday <img src="/${id ?? 'cover'}.png">`, shop: id ? 'A mug' : '<li id="mug">Mugs'};
    const targets = ['photo?id=boat', 'shop', 'shop?id=mug'].map(target => `<a href="#/${target}">go</a>`);
    document.body.innerHTML = views[view] ?? targets.join('')"""
    mirror = clone(serve({"/": html(script=script), "*": photo}).url, no_sitemap=True)
    assert mirror.saved() == ["/", "/#/photo?id=boat", "/#/shop", "/#/shop?id=mug"]


def test_a_numbered_outline_is_no_lengthening_path(serve, clone):
    paths = ["/" + "".join(steps) for depth in range(5) for steps in product(("1/", "2/"), repeat=depth)]
    routes = {path: html(f"Section {path}" + anchors("1/", "2/") * (len(path) < 9)) for path in paths}
    assert clone(serve(routes).url).saved() == sorted(paths)


def test_a_copy_of_a_section_is_no_lengthening_path(serve, clone):
    section = {"": anchors("a/", "latest/"), "a/": anchors("b/"), "a/b/": anchors("c/"), "a/b/c/": "End"}
    routes = {top + path: html(page) for top in ("/", "/latest/") for path, page in section.items()}
    assert clone(serve(routes).url).saved() == sorted(routes)


def test_a_chain_that_is_always_new_ends_at_the_deepest_link(serve, clone, monkeypatch):
    monkeypatch.setattr(traps, "DEEPEST_LINK", 5)
    server = serve({f"/{n}": html(f"{n}" + anchors(f"/{n + 1}")) for n in range(9)})
    result = clone(server.url + "/0").result
    assert (result.pages, [problem.reason for problem in result.warnings]) == (6, [traps.TOO_DEEP])
