"""Links that a site asks robots to leave alone: nofollow and robots tags."""

import pytest

from kage_py.policy.robots import page_directives
from tests.support.server import html, links, reply


def nofollow(*targets):
    return "".join(f'<a href="{target}" rel="noopener NoFollow">x</a>' for target in targets)


def test_nofollow_is_followed_last_unless_it_has_a_verb(serve, clone):
    home = nofollow("/posts/5/edit", "/shy") + links("/a")
    home += "<link rel=next href=/next><form action=/form></form><map><area href=/area rel=nofollow></map>"
    server = serve({"/": home, "/a": links("/b"), "/shy": links("/behind"), "*": html()})
    mirror = clone(server.url, workers=1, no_sitemap=True)
    assert server.paths == ["/robots.txt", "/", "/a", "/b", "/shy", "/area", "/behind"]
    assert mirror.result.skipped == {"rel=nofollow": 1}
    assert "/posts/5/edit" in clone(server.url, follow_nofollow=True).saved()


@pytest.mark.parametrize(("obeyed", "pages"), [(True, "/ /behind /closed"), (False, "/ /behind /closed /hidden /shut")])
def test_robots_tags_count_only_when_asked(serve, clone, obeyed, pages):
    routes = {
        "/": "<meta name=robots content=noindex>" + links("/hidden", "/closed"),
        "/hidden": '<meta name=ROBOTS content="NoIndex, follow">' + links("/behind"),
        "/closed": reply(links("/shut", "/behind"), X_Robots_Tag="otherbot: noindex, kage: nofollow"),
    }
    assert clone(serve(routes | {"*": html()}).url, meta_robots=obeyed).saved() == pages.split()


@pytest.mark.parametrize(
    ("value", "directives"),
    [("NONE", "nofollow noindex"), ("max-image-preview:none, nofollow", "nofollow"), ("bot: noindex, nofollow", "")],
)
def test_directives(value, directives):
    assert sorted(page_directives([value])) == directives.split()
