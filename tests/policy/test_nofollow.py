"""Links that are not to be followed: nofollow and robots tags."""

import pytest

from kage_py.policy.robots import page_directives
from tests.support.server import html, links, redirect, reply


def nofollow(*targets):
    return "".join(f'<a href="{target}" rel="noopener NoFollow">x</a>' for target in targets)


def test_nofollow_is_skipped_unless_anything_else_leads_there(serve, clone):
    home = nofollow("/edit", "/seed", "/listed", "/here", "/later", "/led") + links("/here", "/a", "/hop")
    home += "<link rel=next href=/next><form action=/form></form><map><area href=/area rel=nofollow></map>"
    routes = {"/": home, "/a": links("/later") + nofollow("/hop"), "/hop": redirect("/led"), "*": html()}
    server = serve(routes | {"/sitemap.xml": "{origin}/listed"})
    mirror = clone([server.url, server.url + "/seed"])
    assert mirror.saved() == ["/", "/a", "/here", "/later", "/led", "/listed", "/seed"]
    assert mirror.result.skipped == {"rel=nofollow": 2}
    assert not {"/edit", "/area", "/next", "/form"} & set(server.paths)
    assert {"/edit", "/area"} < set(clone(server.url, follow_nofollow=True).saved())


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
