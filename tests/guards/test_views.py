"""A crawl of an application ends with all its content, and few views of it."""

import random
from urllib.parse import urlencode

import pytest

import kage_py
from kage_py import queries
from kage_py.guards import traps
from kage_py.guards.views import unindexed, verdicts
from kage_py.guards.views.profiles import profile_for
from tests.support.crawling import hrefs
from tests.support.mirror import Mirror, tree
from tests.support.server import html, reply, serving

NAMES = [f"{tree}{part}" for tree in ("oak", "ash", "elm", "fir") for part in ("leaf", "bark", "root", "seed", "twig")]
PICTURE = "<img src=/p.svg?theme=dark>"
REVIEWED = (7, 19)
PLAIN = {"render": "never", "no_sitemap": True}


def anchors(*targets, rel=""):
    return "".join(f'<a href="{target}" rel="{rel}">go</a> ' for target in targets)


def answering(page):
    return {"/robots.txt": "", "*": lambda request: reply(page(request.path, dict(request.query)))(request)}


def listing(query):
    """Eight items a page, with sort orders that stack and two filters. Each link carries the way back."""
    sizes = {"size": 2, "colour": 3}
    chosen = [n for n in range(20) if all(query.get(name, str(n % m)) == str(n % m) for name, m in sizes.items())]
    if "sort" in query:
        random.Random(query["sort"]).shuffle(chosen)
    at, order = int(query.get("page", 0)), query.get("sort", "").split(",")
    offers = [{"sort": ",".join([by, *(old for old in order if old and old != by)])} for by in ("name", "age", "price")]
    offers += [{name: value} for name, m in sizes.items() for value in range(m)]
    offers += [{"page": at + 1}] * (8 * at + 8 < len(chosen))
    back, kept = urlencode({"from": urlencode(query)}), {name: query[name] for name in query if name != "page"}
    items = "".join(f'<p><a href="/item/{n}?{back}">{NAMES[n]}</a>' for n in chosen[8 * at : 8 * at + 8])
    return items + anchors(*(f"/?{urlencode(kept | offer)}" for offer in offers))


def shop(path, query):
    if path == "/":
        return html(listing(query))
    if path == "/login":
        return html("<form>Log in <input name=user></form>")
    number = int(path.rpartition("/")[2])
    review = f"Praise for {NAMES[number]}s" if query.get("tab") == "reviews" and number in REVIEWED else ""
    return html(f"<h1>{NAMES[number]}</h1>{review}" + anchors("/", f"{path}?tab=reviews", f"/login?next={path}"))


@pytest.fixture(scope="module")
def shop_server():
    with serving(answering(shop)) as server:
        yield server


@pytest.fixture(scope="module")
def copy(shop_server, tmp_path_factory):
    return Mirror(kage_py.clone(shop_server.url, out=tmp_path_factory.mktemp("shop"), workers=1, **PLAIN))


def test_a_list_ends_with_each_item_once(copy):
    items = [address.partition("?")[0] for address in copy.saved() if address[:6] == "/item/" and "tab=" not in address]
    assert sorted(items) == sorted(f"/item/{n}" for n in range(20))
    assert (copy.result.remaining, copy.result.warnings, copy.result.exit_code) == (0, (), 0)
    assert copy.result.pages < 60
    assert set(copy.result.skipped) == {verdicts.DUPLICATE, verdicts.SORTED, verdicts.COMBINATION}


def test_a_parameter_that_matters_on_two_pages_keeps_those_two(copy):
    assert {address for address in copy.saved() if "tab=" in address} == {f"/item/{n}?tab=reviews" for n in REVIEWED}


def test_links_to_views_stay_in_the_copy(copy):
    assert [href for address in copy.saved() for href in hrefs(copy, address) if href.startswith("http")] == []


def test_the_copy_is_the_same_for_any_workers_and_across_runs(copy, shop_server, clone):
    clone(shop_server.url, workers=16, max_pages=25, **PLAIN)
    parts = clone(shop_server.url, workers=16, **PLAIN)
    assert parts.result.continued
    assert tree(parts.folder) == tree(copy.folder)
    assert not clone(shop_server.url, refresh=True, **PLAIN).result.changes


def test_a_limit_cuts_views_before_content(shop_server, clone):
    saved = clone(shop_server.url, max_pages=23, **PLAIN).saved()
    assert len([address for address in saved if address.startswith("/item/")]) >= 18


def test_a_selection_keeps_all_its_pages(copy):
    assert {"/?size=0", "/?size=0&page=1", "/?size=1", "/?size=1&page=1"} < set(copy.saved())
    assert [address for address in copy.saved() if "sort=" in address and "page=" in address] == []


def test_timings_and_captchas_are_no_news(serve, clone):
    def noisy(path, query):
        noise = f"<p>{random.randrange(999)}ms<p>{random.getrandbits(39) + 2**40:x}"
        return shop(path, query) + f"{noise}<img width=99 src='/captcha?{random.getrandbits(40) + 2**40}'>"

    result = clone(serve(answering(noisy) | {"/captcha": b"GIF89a"}).url, max_pages=120, **PLAIN).result
    assert (result.pages < 90, result.remaining) == (True, 0), result.pages


def test_check_takes_no_stand_in_for_proof(shop_server):
    assert verdicts.COMBINATION in kage_py.check(shop_server.url, **PLAIN).skipped


def notes(path, query):
    return html(f"Note {path}" + anchors("/a?theme=dark&id=1", "/a?id=1", "/a?id=2", "/b.pdf?theme=dark") + PICTURE)


@pytest.mark.parametrize(
    ("options", "saved", "unasked"),
    [
        ({}, "/ /a?theme=dark&id=1", ""),
        ({"ignore_param": ["the*"]}, "/ /a?id=1", "/a?theme=dark&id=1"),
        ({"keep_param": ["id"]}, "/ /a?id=1 /a?id=2 /a?theme=dark&id=1", ""),
        ({"keep_views": True, "ignore_param": ["theme"]}, "/ /a?id=1 /a?id=2", "/a?theme=dark&id=1"),
    ],
)
def test_options_overrule_what_is_learned(serve, clone, options, saved, unasked):
    server = serve(answering(notes) | {"/p.svg": b"<svg xmlns='http://www.w3.org/2000/svg'/>", "/b.pdf": b"%PDF"})
    mirror = clone(server.url, **PLAIN, **options)
    assert mirror.saved() == saved.split()
    assert unasked not in server.paths
    assert {"/p.svg?theme=dark", "/b.pdf?theme=dark"} < set(server.paths)
    assert not any(href.startswith("http") for href in hrefs(mirror, "/"))


def test_a_name_with_a_value_is_refused(clone):
    with pytest.raises(kage_py.UsageError, match="not the name of one parameter"):
        clone("http://127.0.0.1", ignore_param=["sort=price"])


DIFFERENCES = {
    "word": "<p>{name}",
    "number": "<p>Stock: {n}",
    "field": "<input name=title value={name}>",
    "picture": "<img src=/{name}.svg>",
    "drawing": "<svg><circle r={n}></circle></svg>",
    "tab": "".join(f"<div {{shown[{n}]}}>Tab {n}</div>" for n in range(6)),
    "download": "<a href=/{name}.pdf>Download</a>",
}


def test_any_difference_makes_a_page_of_its_own(serve, clone):
    routes = {
        f"/{kind}?id={n}": html(body.format(n=n, name=NAMES[n], shown=[""] * n + ["class=active"] + [""] * 5))
        for kind, body in DIFFERENCES.items()
        for n in range(6)
    }
    assert clone(serve({"/": anchors(*routes), **routes}).url, **PLAIN).saved() == sorted(["/", *routes])


def wiki(generator="", seed_robots=""):
    def page(path, query):
        name, head = query.get("title") or path.rpartition("/")[2], f'<meta name=generator content="{generator}">'
        if name == "Special:AllPages":
            return html("All" + anchors("/wiki/Orphan"), head)
        if query.get("action") == "history":
            revisions = anchors(*(f"/index.php?title={name}&oldid={n}" for n in range(3)))
            return html(f"History of {name}{revisions}", head + "<meta name=robots content=noindex,nofollow>")
        if "oldid" in query:
            return html(f"{name} as of {query['oldid']}", head + "<meta name=robots content=noindex,nofollow>")
        if "skin" in query:
            return html(f"<p>About {name}", head + f"<link rel=canonical href=/wiki/{name}>")
        about = anchors(f"/index.php?title={name}&action=history", f"/wiki/{name}?skin=bare") * bool(name)
        return html(f"<p>About {name}</p>{about}" + anchors(*(f"/wiki/{n}" for n in NAMES[:8])), head + seed_robots)

    return answering(page)


def test_canonical_links_and_noindex_are_evidence(serve, clone):
    saved = clone(serve(wiki()).url, **PLAIN).saved()
    assert [address for address in saved if "skin" in address] == []
    assert len([address for address in saved if "history" in address]) < unindexed.LEAST_SUBJECTS


def test_further_pages_stay_although_marked_noindex(serve, clone):
    routes = {f"/{name}/": anchors("page/2/") for name in NAMES[:5]}
    routes |= {f"{path}page/2/": html(path, "<meta name=robots content=none>") for path in routes}
    assert clone(serve({"/": anchors(*list(routes)[:5]), **routes}).url, **PLAIN).saved() == sorted(["/", *routes])


def test_noindex_says_nothing_where_the_seed_has_it(serve, clone):
    saved = clone(serve(wiki(seed_robots="<meta name=robots content=noindex>")).url, **PLAIN).saved()
    assert len([address for address in saved if "history" in address]) == 8


def test_a_profile_spares_requests_and_finds_orphans(serve, clone, tmp_path):
    server = serve(wiki("MediaWiki 1.39"))
    mirror = clone(server.url, render="never")
    assert "/wiki/Orphan" in mirror.saved()
    assert [path for path in server.paths if "history" in path] == []
    assert mirror.result.profiles == ("MediaWiki",)
    without = clone(server.url, out=tmp_path / "without", render="never", no_profile=True)
    assert ("/wiki/Orphan" in without.saved(), without.result.profiles) == (False, ())


@pytest.mark.parametrize(
    ("claim", "content", "view"),
    [
        ("MediaWiki 1.39.5", "/index.php?title=Special:AllPages&from=B", "/index.php?title=Oak&action=edit"),
        ("MediaWiki 1.39.5", "/index.php?title=Category:Oaks&pagefrom=Red", "/wiki/Special%3AWhatLinksHere/Oak"),
        ("WordPress 6.1", "/?p=5&cpage=2", "/wp-login.php?redirect_to=%2F"),
        ("DokuWiki", "/doku.php?id=start&idx=trees", "/doku.php?id=oak&do=revisions"),
        ("body#phpbb", "/viewtopic.php?t=5&start=10", "/viewtopic.php?t=5&view=print"),
        ("Discourse 3.1 - https://github.com/discourse/discourse", "/t/search/12?page=2", "/latest?order=views"),
    ],
)
def test_profiles(claim, content, view):
    profile = profile_for(["Hugo 0.1", claim])
    assert (profile.is_view(f"http://x{content}"), profile.is_view(f"http://x{view}")) == (False, True)


@pytest.mark.parametrize(
    ("url", "left"),
    [
        ("/a?x=1", "/a"),
        ("/a?x=1&b=%2F+c#top", "/a?b=%2F+c#top"),
        ("/a?b=1;x=2;c", "/a?b=1;c"),
        ("/#/list?x=1&b=2", "/#/list?b=2"),
        ("/a?b=x&&xx=1", "/a?b=x&&xx=1"),
    ],
)
def test_taking_out_a_parameter_leaves_the_rest_as_it_was(url, left):
    assert queries.without(url, "x".__eq__) == left


def prose(*seed):
    letters = random.Random(str(seed))
    return " ".join("".join(letters.choices("abcdefghik", k=6)) for _ in range(12))


def test_each_level_of_a_hierarchy_is_looked_at(serve, clone):
    """Its hubs only repeat their query, and its first pages are empty."""
    levels = {"body": NAMES[:3], "year": ("this", "last"), "show": ("agenda", "minutes")}

    def council(path, query):
        if name := next((name for name in levels if name not in query), None):
            below = anchors(*(f"/?{urlencode(query | {name: value})}" for value in levels[name]))
            return html(" ".join(query.values()) + below)
        return html(" ".join(query.values()) + " " + prose(query) * (query["body"] == NAMES[2]))

    assert clone(serve(answering(council)).url, **PLAIN).result.pages == 1 + 3 + 6 + 12


def test_an_update_looks_at_each_variant_that_has_a_copy(serve, clone):
    def site(text):
        def page(path, query):
            offers = [query | {name: value} for name in "ab" if name not in query for value in NAMES[:3]]
            own = text(query) if len(query) == 2 else ""
            return html(
                " ".join([*query.values(), own]) + anchors(*(f"/?{urlencode(sorted(o.items()))}" for o in offers))
            )

        return answering(page)

    server = serve(site(prose))
    pairs = [address for address in clone(server.url, **PLAIN).saved() if "&" in address]
    server.routes = site(lambda _: "Withdrawn")
    mirror = clone(server.url, refresh=True, **PLAIN)
    assert len(pairs) == 9 and all("Withdrawn" in mirror.text(address) for address in pairs)


@pytest.mark.parametrize(("names", "most"), [("abcde", 20), ("ab", 40)])
def test_a_site_ends_whose_links_have_a_random_number(serve, clone, monkeypatch, names, most):
    monkeypatch.setattr(traps, "VARIANTS", traps.VARIANTS._replace(patience=5))
    numbers = random.Random(1)

    def page(path, query):
        return html(f"Page {path}" + anchors(*(f"/{name}?r={numbers.randrange(10**5, 10**6)}" for name in names)))

    mirror = clone(serve(answering(page)).url, max_pages=most, workers=1, **PLAIN)
    assert mirror.result.remaining == 0
    assert {address[1:2] for address in mirror.saved()} == {"", *names}
    assert len(mirror.result.warnings) <= len(names)  # one for each family


def test_a_profile_leaves_other_applications_alone(serve, clone):
    others = ["/story.php?sid=1", "/report.php?year=2020", "/forum/story.php?sid=2"]
    own = ["/forum/search.php?q=oak", "/forum/report.php?p=1"]
    routes = {path: html(prose(path)) for path in (*others, *own)}
    routes |= {"/": anchors("/forum/", "/news/"), "/forum/": "<body id=phpbb>" + anchors(*routes)}
    saved = clone(serve(routes | {"/news/": anchors(own[0])}).url, **PLAIN).saved()
    assert set(saved) == {"/", "/forum/", "/news/", *others, own[0]}


@pytest.mark.parametrize(("name", "head"), [("category", "<link rel=canonical href=/>"), ("order", "")])
def test_a_selection_is_no_alias_of_the_whole_list(serve, clone, name, head):
    def page(path, query):
        items = "".join(f"<li><a href=/{each}>{each}</a>" for each in NAMES[4:7] if query.get(name, "") in each)
        return html(anchors(f"/?{name}=oak", f"/?{name}=ash") + items, head) if path == "/" else html(path)

    assert {f"/?{name}=oak", f"/?{name}=ash"} < set(clone(serve(answering(page)).url, **PLAIN).saved())


def test_a_page_with_text_of_its_own_stays_although_marked_noindex(serve, clone):
    jobs, marked = [f"/{name}/" for name in NAMES[:5]], "<meta name=robots content=noindex,nofollow>"
    routes = {job: html(job + anchors("details", "share")) for job in jobs}
    routes |= {f"{job}details": html(prose(job), marked) for job in jobs}
    routes |= {f"{job}share": html(f"Send {job} to a friend", marked) for job in jobs}
    saved = clone(serve({"/": anchors(*jobs), **routes}).url, **PLAIN).saved()
    assert [sum(address.endswith(view) for address in saved) for view in ("details", "share")] == [5, 2]
