"""kage only reads: links that act are never requested, and links that only look like them are."""

import pytest

import kage_py
from kage_py.guards.unsafe_links import action, verb_in
from kage_py.rewrite.discover import discover_html
from tests.support.mirror import kage
from tests.support.server import html, links, png, redirect, reply

HEX, SHORT, UUID = "9f86d081884c7d659a2feaa0c55ad015", "9f3a7c1e5b", "123e4567-e89b-12d3-a456-426614174000"
MEMBER = {"header": ["Cookie: sessionid=c9f3K2mQ7xL0pZ4vB8n1T6yR"]}

ACT_FOR_ANYONE = [
    f"/c.php?c=4&_wpnonce={SHORT}",
    "/c.php?c=4&_wpnonce=1234567890",
    f"/index.php?title=A&action=rollback&token={HEX}%2B%5C",
    "/course/mod.php?hide=5&sesskey=Ab3dE9fG1h",
    f"/secure/Watch.jspa?id=10&atl_token={HEX}",
    f"/index.php?task=item.feature&cid=4&{HEX}=1",
    "/wishlist/product/5/form_key/Zk3mQ7xL0pZ4vB8n/",
    f"/node/5/flag?token={HEX}",
    f"/files/report.pdf?action=share&token={HEX}",
    f"/go?csrfmiddlewaretoken={HEX}",
    f"/item/5/promote?SecurityID={HEX}",
    f"/crm.php?action=spam&client_id=7&_wpnonce={SHORT}",
]
ACT_FOR_A_MEMBER = [
    f"/confirm?token={HEX}",
    f"/orders/5/ship?k={SHORT}",
    f"/index.php?hash={SHORT[:8]}&mark=forums&mark_time=1700000000",
    f"/misc.php?do=markread&whatever={HEX}",
    f"/admin/cache/flush/key/{HEX}/",
    f"/modcp.php?mode=sticky&t=4&sid={HEX}",
    "/users/5/ban",
    "/notifications/mark-all-read",
]
READ = [
    f"/report?id=7&Expires=1999999999&Signature={HEX}",
    f"/bucket/7?X-Amz-Signature={HEX}&X-Amz-Security-Token={HEX}",
    f"/o/photo.jpg?alt=media&token={UUID}",
    f"/files/7/download?token={HEX}",
    f"/get.php?action=download&id=7&token={HEX}",
    f"/video/7?token={HEX}&expires=1999999999",
    f"/list?limit=20&pageToken={HEX}",
    f"/repo/7/log?id={HEX}",
    f"/view?doc={HEX}&page=2",
    f"/index.php?action=view&doc={HEX}",
    f"/teams/7?member={UUID}",
    f"/posts/7?v={SHORT}&utm_campaign={HEX}&fbclid={HEX}",
    f"/authorize?client_id=7&nonce={HEX}&state={HEX}",
    f"/token/0x{HEX}",
    "/security/csrf/explained",
    "/search?q=csrf&token=ethereum",
    "/block?nonce=5",
    f"/block/123?txhash={HEX}",
    f"/news?tx_news%5Baction%5D=detail&tx_news%5Bnews%5D=7&cHash={HEX}",
    f"/memberlist.php?mode=viewprofile&u=2&sid={HEX}",
    "/people/mark-read-the-sailor",
    "/index.php?title=Special:Upload&wpDestFile=Boat.jpg&wpForReUpload=1",
    "/index.php?title=Special:NewPages&hidebots=1",
    "/doku.php?id=start&sectok=",
    f"/page/7?PHPSESSID={HEX}",
]


@pytest.mark.parametrize("path", ACT_FOR_ANYONE + ACT_FOR_A_MEMBER + READ)
def test_tokens(path):
    acts = [bool(action("http://h" + path, is_member=each)) for each in (False, True)]
    assert acts == [path in ACT_FOR_ANYONE, path not in READ]


@pytest.mark.parametrize(
    ("path", "acts"),
    [
        (f"/avatar/5?token={HEX}", False),
        (f"/app.js?nonce={HEX}", False),
        (f"/w?action=rollback&token={HEX}", True),
        (f"/c.php?c=4&_wpnonce={SHORT}", True),
    ],
)
def test_what_a_page_loads_takes_stronger_evidence(path, acts):
    assert bool(action("http://h" + path, is_member=True, is_embedded=True)) == acts


MARKED = [
    '<a href="/x" data-method="post">',
    '<a href="/x" data-turbo-method="DELETE">',
    '<a href="/x" hx-post="/x">',
    """<a href="/x" onclick="event.preventDefault(); this.closest('form').submit();">""",
    '<a href="/x" data-confirm="Sure?">',
    '<a href="/x" hx-confirm="Sure?">',
    '<a href="/x" class="button js-confirm">',
    """<a href="/x" onClick="return window.confirm('Sure?')">""",
    """<a href="/x"><img onclick="return confirmDelete(4)">""",
    '<a href="/x">x</a><a href="/x" data-confirm="Sure?">',
]
UNMARKED = [
    '<a href="/x" data-method="get">',
    '<a href="/x" data-method="email">',
    '<a href="/x" hx-get="/x">',
    '<a href="/x" data-payment-method="post">',
    '<a href="/x"><i class="icon icon-confirm"></i>',
    '<a href="/x" class="order-confirmation" title="Confirm your order">Confirmed bookings',
    """<a href="/x" onclick="track('confirm')">""",
    '<a href="/x" data-method="delete" data-confirm="Sure?">Delete</a><a href="/x">Show',
    '<a href="/x">Show</a><a href="/x" data-method="delete">Delete',
]


@pytest.mark.parametrize("markup", MARKED + UNMARKED)
def test_markup(markup):
    assert list(discover_html(markup, "http://h/", "utf-8").actions) == ["http://h/x"] * (markup in MARKED)


@pytest.mark.browser
@pytest.mark.parametrize("render", ["never", "always"])
@pytest.mark.parametrize("command", ["clone", "check", "trawl"])
def test_no_command_and_no_route_leads_to_an_action(serve, tmp_path, command, render):
    nonce, own = f"c=4&_wpnonce={SHORT}", "Zk3mQ7xL0pZ4vB8n"
    prefetch = "for (const a of document.querySelectorAll('.warm')) fetch(a.href).catch(() => {})"
    home = f"""<form method=post><input type=hidden name=csrf value={own}></form><a href="/x/own?k={own}">a</a>
        <a class=warm href="/x/link?{nonce}">a</a><a class=warm href="/x/method" data-method=post>a</a>
        <a href="/x/sure" onclick="return confirm('Sure?')">a</a><a href="{{other}}/x/outside?{nonce}">a</a>
        <img src="/x/picture?{nonce}"><iframe src="/x/frame/5?token={HEX}"></iframe><img src="/hop">
        <link rel=alternate href="/x/head?{nonce}"><link rel=stylesheet href="/x/sheet?{nonce}">
        <link rel=prefetch href="/x/prefetch?{nonce}">"""
    reads = ["/hop", "/to-sure", "/script", f"/report?id=7&Expires=1999999999&Signature={HEX}"]
    routes = {
        "/": html(home + links(*reads), script=prefetch),
        "/hop": redirect(f"/x/redirect?{nonce}"),
        "/to-sure": redirect("/x/sure"),
        "/script": html("words", script=f"location = '/x/script?{nonce}'"),
        "/robots.txt": redirect(f"/x/robots?{nonce}"),
        "/sitemap.xml": f"{{origin}}/x/listed?{nonce}",
    }
    server = serve(routes | {"*": html("words")})
    flags = {"clone": ["--test-links"], "check": ["--external", "--no-follow"], "trawl": []}[command]
    done = kage(command, server.url, "--render", render, "--allow-private", *flags, cwd=tmp_path)
    assert [path for path in server.paths if "/x/" in path] == []
    assert (set(reads) <= set(server.paths), done.returncode) == (True, 0)
    assert f"{server.url}/x/" in done.stdout + done.stderr
    assert SHORT not in done.stdout + done.stderr


def test_a_plain_link_elsewhere_still_leads_to_the_page(serve, clone):
    home = f'<a href="/posts/4" data-method=delete>a</a><a href="/list?_token={HEX}">a</a><a href="/more">a</a>'
    server = serve({"/": home, "/more": links("/posts/4", "/list"), "*": html("words")})
    assert clone(server.url).saved() == ["/", "/list", "/more", "/posts/4"]
    assert not any("_token" in path for path in server.paths)


def test_an_id_in_a_hidden_field_is_no_token(serve, clone):
    products = [HEX, HEX[::-1]]
    forms = (
        f'<form><input type=hidden name=item value={each}></form><a href="/p/5?item={each}">a</a>' for each in products
    )
    server = serve({"/": "".join(forms), "*": html("words")})
    clone(server.url)
    assert {f"/p/5?item={each}" for each in products} <= set(server.paths)


def test_the_summary_names_what_was_left_alone_and_an_option_lets_it_through(serve, clone, tmp_path):
    server = serve({"/": links("/cars/new", f"/a/5/ship?k={SHORT}"), "*": html("words")})
    said = kage("clone", server.url, "-o", tmp_path, "--header", MEMBER["header"][0]).stdout
    assert all(each in said for each in (f"{server.url}/cars/new", "/a/5/ship?k=…", "--allow-action"))
    assert clone(server.url, allow_action="/cars/*", **MEMBER).saved() == ["/", "/cars/new"]


@pytest.mark.browser
def test_a_members_page_may_query_and_not_write(serve, clone):
    calls = f"""fetch('/load?_wpnonce={SHORT}'); fetch('/graphql', {{method: 'POST'}});
        fetch('/seen', {{method: 'PUT'}});
        fetch('/prefs', {{method: 'POST', headers: {{'X-HTTP-Method-Override': 'PUT'}}}})"""
    server = serve({"/": html(f"<img src='/me?token={HEX}'>", script=calls), "/me": png("red"), "*": reply("ok")})
    mirror = clone(server.url, no_robots=True, no_sitemap=True, **MEMBER)
    assert {path.partition("?")[0] for path in server.paths} == {"/", "/load", "/graphql", "/me"}
    assert [each.detail for each in mirror.result.warnings] == [f"{server.url}/prefs", f"{server.url}/seen"]


@pytest.mark.browser
def test_verify_does_not_repeat_an_action_that_a_mirror_holds(serve, clone):
    server = serve({"/": links("/post-new.php"), "*": html("words")})
    folder = clone(server.url).folder
    server.hits.clear()
    kage_py.verify(folder, **MEMBER)
    assert ("/" in server.paths, "/post-new.php" in server.paths) == (True, False)


HARMFUL = """/logout /users/sign_out /Account/LogOff.aspx /logout.do;jsessionid=1 /doku.php?id=a&do=logout&sectok=1
/wp-login.php?action=logout /?logout /ucp.php?mode=logout /index.php?route=account/logout /?task=user.logout
/wiki/Special:UserLogout /index.php?title=Special:UserLogout /#/logout /posts/5/delete/ /delete/5 /c.php?action=trash
/c.php?action=deletecomment /?do=edit /?do%5Bedit%5D=1 /posts/5/edit /?page=logout
/posts/delete/123e4567-e89b-12d3-a456-426614174000 /logout/9f86d081884c7d659a2feaa0 /logout/all /auth/logout-user
/delete/my-post /delete_post.php?id=5 /deleteUser?id=5 /deleteUser/5 /?delete_id=5 /?del=5 /posts/my-post/edit
/d%C3%A9connexion /wp-admin/post-new.php /issues/new /orders/5/cancel /?add-to-cart=5 /c.php?action=approve&c=4
/cart/empty /posts/4?_method=delete"""
HARMLESS = """/cli/npm-logout /lang_delete.html /logout/faq /search?q=logout /doku.php?id=logout /logout.svg /docs/edit
/delete.js /?action=view /?mode=deleted /blog/how-to-delete /?action=delivery /?title=Delete /connexion
/docs/delete/overview
/questions/123/delete-branch /deleted?id=5 /docs/menus/edit /?delay=5 /?del=enero /deleteUser.html /remover/5
/news /whats-new.php /new-york/5 /blog/new-features /docs/create /api/add /?action=newest /?action=address /watch/5
/wp-admin/edit.php /wp-admin/edit-comments.php /?sort=new /archive/2020 /wiki/Reset /how-to-cancel.php"""


@pytest.mark.parametrize("path", HARMFUL.split() + HARMLESS.split())
def test_verbs(path):
    assert bool(verb_in("http://h" + path)) == (path in HARMFUL.split())


@pytest.mark.browser
@pytest.mark.parametrize("render", ["never", "always"])
def test_no_route_leads_a_member_to_log_out(serve, clone, render):
    loads = (
        '<img src="/logout?1"><img src="/bounce?2"><iframe src="/logout?3"></iframe><iframe src="/bounce?4"></iframe>'
    )
    routes = {
        "/": links("/logout", "/npm-logout", "/bounce?5", "/script", "/refresh", "/1/delete", "/?do=edit") + loads,
        "/bounce": lambda request: redirect("/logout?" + request.query_string)(request),
        "/script": html("words", script="fetch('/logout?6').catch(() => location = '/logout?7')"),
        "/refresh": html("words", '<meta http-equiv="refresh" content="0; url=/logout?8">'),
        "/sitemap.xml": "{origin}/logout?9",
        "/robots.txt": "Sitemap: {origin}/bounce?10",
    }
    server = serve(routes | {"*": html("words")})
    mirror = clone(server.url.replace("://", "://ann:secret@"), render=render)
    assert [path for path in server.paths if path.startswith(("/logout", "/1/", "/?"))] == []
    assert ("/npm-logout" in mirror.saved(), mirror.result.exit_code) == (True, 0)
    assert mirror.result.skipped["a delete link"] == 1


def test_without_a_login_such_links_are_pages(serve, clone):
    assert clone(serve({"/": links("/sql/delete"), "*": html()}).url).saved() == ["/", "/sql/delete"]
