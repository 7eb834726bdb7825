"""Documents and pictures on a host that serves the page's assets are saved, and nothing else from there."""

from tests.support.crawling import hrefs
from tests.support.server import html, png, reply

SAVED = ["/full.png", "/paper.pdf", "/photo?w=2000"]
LEFT = ["/article", "/setup.exe", "/private/a.pdf", "/wiki/File:a.png", "/large.pdf", "/down.pdf", "/filtered.pdf"]


def test_files_beside_the_assets_are_saved_within_the_rules(serve, clone):
    anchors = "".join(f'<a href="{{other}}{path}">x</a>' for path in SAVED + LEFT)
    anchors += '<a rel="nofollow" href="{other}/unfollowed.pdf">x</a>'
    site = serve(
        {
            "/": html(anchors + '<img src="{other}/photo?w=20">'),
            "/robots.txt": "User-agent: *\nDisallow: /private",
            "/photo": reply(png("red"), "image/png"),
            "/wiki/File:a.png": reply(html("About this picture")),
            "/large.pdf": bytes(5000),
            "/down.pdf": reply(status=500),
            "*": b"%PDF-",
        }
    )
    site.routes["/sitemap.xml"] = reply(status=404)
    mirror = clone(site.url, max_file_size="4KB", filter=["-*/filtered.pdf"], retries=0)
    assert mirror.saved("asset") == sorted([*SAVED, "/photo?w=20"])
    live = [each.removeprefix(site.other) for each in hrefs(mirror, "/") if each.startswith("http")]
    assert live == [*LEFT, "/unfollowed.pdf"]
    assert not {"/article", "/setup.exe", "/private/a.pdf", "/filtered.pdf", "/unfollowed.pdf"} & set(site.paths)


def test_a_host_that_serves_no_asset_is_not_asked(serve, clone):
    site = serve({"/": html('<a href="{other}/paper.pdf">x</a><img src="/p.png">'), "/p.png": png("red")})
    assert (clone(site.url).saved("asset"), "/paper.pdf" in site.paths) == (["/p.png"], False)
