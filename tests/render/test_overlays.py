"""Consent overlays go, with all they did to the page. Content stays."""

import pytest

import kage_py
from kage_py.render.scripts import KAGE, init_script
from kage_py.rewrite.static import COOKIE_WORDS, DATA_WORDS
from tests.support.mirror import Mirror
from tests.support.server import html, links, serving
from tests.support.viewer import differing_pixels, viewing

pytestmark = pytest.mark.browser


ARTICLE = '<h1>Harbour</h1><p style="height:2000px">Boats come in at dawn.</p><p>The end.</p>'
ACCEPT = """<button onclick="fetch('/accepted')">Accept all</button>"""
NOTICE = f"<p>NOTICE We use cookies to improve this site.</p>{ACCEPT}"
BAR = "position:fixed;bottom:0;left:0;right:0;background:#eee"
VEIL = "position:fixed;inset:0;background:rgba(0,0,0,.5);z-index:5"
CARD = "position:fixed;top:30%;left:30%;width:40%;background:#fff;z-index:6"


def page(overlay="", css="", script="", wrapper=""):
    return html(f'<div id="app" {wrapper}>{ARTICLE}</div>{overlay}', f"<style>{css}</style>", script or "0")


OVERLAYS = {
    "unnamed": page(f'<div style="{BAR}">{NOTICE}</div>'),
    "in-the-flow": page(f'<div class="cookie-banner">{NOTICE}</div>'),
    "german": page(f'<div style="{BAR}">NOTICE Wir verwenden Cookies. <a href="#">Verstanden</a></div>'),
    "locked": page(
        f'<div style="{VEIL}"></div><div role="dialog" aria-modal="true" style="{CARD}">{NOTICE}</div>',
        script="document.body.style.cssText = 'overflow:hidden;padding-right:15px;pointer-events:none'",
        wrapper='inert aria-hidden="true" style="filter:blur(4px)"',
    ),
    "locked-by-class": page(
        f'<div style="{VEIL}"><div style="{CARD}">{NOTICE}</div></div>',
        f".no-scroll #app{{height:100vh;overflow:hidden}} .no-scroll::before{{content:'';{VEIL}}}",
        "document.body.className = 'no-scroll'",
    ),
    "fixed-body": page(f'<div style="{BAR}">{NOTICE}</div>', script="document.body.style.position = 'fixed'"),
    "native": page(f'<dialog id="d" onclose="fetch(`/accepted`)">{NOTICE}</dialog>', script="d.showModal()"),
    "late": page(
        script=f"setTimeout(() => app.insertAdjacentHTML('afterend', `<div style='{BAR}'>{NOTICE}</div>`), 900)"
    ),
    "shadow": page(
        '<div id="host"></div>',
        script=f"host.attachShadow({{mode:'closed'}}).innerHTML = `<div style='{BAR}'>{NOTICE}</div>`",
    ),
    "framed": page(f'<div style="{VEIL}"><iframe src="{{other}}/frame" style="{CARD}"></iframe></div>'),
    "frame-alone": page('<iframe src="{other}/frame" style="position:fixed;bottom:0"></iframe>'),
    "greyed-out": page(f'<div style="{VEIL}"></div><div style="{CARD}">{NOTICE}</div>', "#app{filter:grayscale(1)}"),
    "scriptless": html(
        f'<div id="app">{ARTICLE}</div><div style="{BAR}">NOTICE Мы используем Куки. <a href="#">Хорошо</a></div>'
    ),
    "vendor": page(f'<div id="onetrust-consent-sdk"><div style="{VEIL}">NOTICE Vaše soukromí</div></div>'),
}
POLICY = f"<h1>Cookie policy</h1><p>KEPT We use cookies on this site.</p>{ACCEPT}"
CONTENT = {
    "policy": html(f'<main><div class="cookie-notice">{POLICY}</div></main>', script="0"),
    "policy-in-a-shell": html(f'<div style="position:fixed;inset:0;overflow:auto">{POLICY}</div>', script="0"),
    "recipe": page(
        f'<div role="dialog" style="{CARD}">KEPT Use two eggs for these cookies.<button>Close</button></div>'
    ),
    "contents": page(f'<div style="{BAR}">KEPT <a href="#a">How we use cookies</a> <a href="#b">Consent</a></div>'),
    "sidebar": page(
        '<div style="position:fixed;right:0;top:0">KEPT <button>Allow list</button><button>Consent mode</button>'
        '<a class="toc" href="#a">Cookie policy objects</a> <a class="toc" href="#b">allowed_domains()</a></div>'
    ),
    "named-policy": html(f'<div id="cookie-notice">{POLICY}</div><footer>Harbour</footer>', script="0"),
    "sign-up": page(f'<div style="{CARD}">KEPT See our cookie policy.<input type="email"><button>Agree</button></div>'),
    "header": page(f'<header style="{BAR}"><div>{NOTICE}</div><nav>KEPT <a href="/">Home</a></nav></header>'),
}
CONTENT |= {
    "comparison": page(f'<div id="cmpbox" style="{BAR}">KEPT Compare 3 kettles</div>'),
    "video": page(f'<div style="{CARD}"><iframe title="GDPR explained" src="/consent-explained"></iframe></div>'),
}
TINT = '<div style="position:fixed;inset:0;background:rgba(200,0,0,.5)"></div>'
DESIGNS = {  # each looks the same with and without a bar
    "darkened-photo": '<div style="filter:brightness(.5);background:red">Sunset</div>',
    "spoiler": '<div style="filter:blur(3px)">The butler did it</div>',
    "tint": f"{TINT}<style>#app{{position:relative;z-index:1}}</style>",
}
ROUTES = {f"/{name}": text for name, text in (OVERLAYS | CONTENT | {"plain": page()}).items()}
ROUTES |= {f"/{name}": page(design) for name, design in DESIGNS.items()}
ROUTES |= {f"/{name}-bar": page(f'{design}<div style="{BAR}">{NOTICE}</div>') for name, design in DESIGNS.items()}

# The text of a pinned box, its buttons and its class.
NOTICES = [
    ("We use cookies.", "x", ""),
    ("We use cookies to keep you signed in", "Got it", ""),
    ("This website uses cookies to ensure you get the best experience.", "Dismiss", ""),
    ("Cookies help us deliver our services. By using them, you agree to our use of cookies.", "OK", ""),
    ("Acme sets only strictly necessary cookies and anonymous analytics", "Close", ""),
    ("Would you like some cookies?", "Accept all,Reject all", ""),
    ("We like cookies.", "Accept", "cookie-banner"),
    ("Cookies make it work. Read our cookie policy.", "I agree", ""),
    ("We value your privacy. We and our partners process personal data for advertising.", "Agree,More options", ""),
    ("Diese Seite verwendet Cookies und ähnliche Techniken", "Schließen", ""),
    ("Nous utilisons des cookies pour mesurer l'audience", "Tout accepter,Refuser", ""),
    ("Usamos cookies propias y de terceros", "Entendido", ""),
    ("Questo sito fa uso di cookie tecnici", "Chiudi", ""),
    ("Wij gebruiken cookies voor statistieken", "Akkoord", ""),
    ("Ta strona korzysta z ciasteczek", "Rozumiem", ""),
    ("Käytämme evästeitä", "Hyväksy", ""),
    ("Bu site çerez kullanmakta", "Kabul et", ""),
    ("Χρησιμοποιούμε cookies", "Αποδοχή", ""),
    ("Цей сайт використовує кукі", "Прийняти", ""),
    ("当サイトはCookieを使用しています。", "閉じる", ""),
    ("本网站使用 Cookie 来改善体验", "接受", ""),
    ("이 사이트는 쿠키를 사용합니다", "동의", ""),
    ("Tunatumia cookies", "Sawa", "cookie-consent"),
]
ORDINARY = [
    ("Our cookie boxes ship Monday. Track your order by email.", "Close", ""),
    ("Book a private cookie decorating experience!", "Got it", ""),
    ("We use real butter in our cookies.", "OK", ""),
    ("We use cookies from Anna's bakery in our ice cream", "Close", ""),
    ("Use code COOKIES on our website.", "Close", ""),
    ("All our stores sell cookies. Gift sets of cookies too.", "Thanks", ""),
    ("Our cookies contain nuts. See our allergy policy.", "I understand", ""),
    ("Our cookies may contain nuts.", "I agree", ""),
    ("Cookie orders close on Friday. Accept oat instead of almond?", "Accept,Decline", ""),
    ("Order cookies on our new website", "x", "cookie-banner"),
    ("Cookie bars: the essential recipe", "Close", "cookie-bar"),
    ("Store cookies in a tin.", "OK", "cookie-modal"),
    ("Version 3 sets cookies with SameSite=Lax.", "Dismiss", ""),
    ("Our GDPR workshop is on 5 May.", "Accept invitation", ""),
    ("Send your personal data to Dr Okoro?", "Allow,Deny", ""),
    ("Nous utilisons du beurre frais dans nos cookies.", "Fermer", ""),
    ("Nutzen Sie unsere Cookie-Aktion!", "OK", ""),
    ("Vi använder bara riktigt smör i våra kakor.", "OK", ""),
    ("北海道産バターを使用したクッキーです。", "閉じる", ""),
]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with serving(ROUTES | {"/": links(*ROUTES), "/frame": html(NOTICE), "/consent-explained": "KEPT"}) as server:
        yield server, Mirror(kage_py.clone(server.url, out=tmp_path_factory.mktemp("overlays")))


@pytest.mark.parametrize("name", OVERLAYS)
def test_page_is_as_if_it_never_had_the_overlay(site, browser, name):
    _, mirror = site
    with viewing(browser, mirror.file("/plain").as_uri()) as view:
        plain = view.picture()
    with viewing(browser, mirror.file(f"/{name}").as_uri()) as view:
        assert "NOTICE" not in view.text
        assert differing_pixels(view.picture(), plain) == 0
        view.page.get_by_role("heading", name="Harbour").click(timeout=2000)
        view.page.mouse.wheel(0, 500)
        view.page.wait_for_function("() => scrollY > 0", timeout=5000)


@pytest.mark.parametrize("name", CONTENT)
def test_content_about_cookies_stays(site, browser, name):
    with viewing(browser, site[1].file(f"/{name}").as_uri()) as view:
        assert "KEPT" in view.text
        assert "NOTICE" not in view.text


@pytest.mark.parametrize("name", DESIGNS)
def test_a_bar_takes_none_of_the_design_with_it(site, browser, name):
    with viewing(browser, site[1].file(f"/{name}").as_uri()) as view:
        plain = view.picture()
        view.page.goto(site[1].file(f"/{name}-bar").as_uri())
        assert differing_pixels(view.picture(), plain) == 0


def test_words_that_ask_for_consent_and_words_that_do_not(browser):
    with viewing(browser, "about:blank") as view:
        view.page.evaluate(init_script())

        def is_dropped(text, buttons, name):
            labels = "".join(f"<button>{label}</button>" for label in buttons.split(","))
            box = f'{ARTICLE}<div id="box" class="{name}" style="{BAR}"><p>{text}</p>{labels}</div>'
            options = {"remove": [], "cookieWords": COOKIE_WORDS, "dataWords": DATA_WORDS}
            steps = f"document.body.innerHTML = markup; {KAGE}.removeOverlays(options); return {KAGE}.isDropped(box)"
            return view.page.evaluate(f"([markup, options]) => {{ {steps} }}", [box, options])

        assert [case for case in NOTICES if not is_dropped(*case)] == []
        assert [case for case in ORDINARY if is_dropped(*case)] == []


def test_each_removal_is_reported(site):
    altered = {each.url.rpartition("/")[2]: each for each in site[1].result.altered}
    assert altered.keys() == {*OVERLAYS, "header", *(f"{name}-bar" for name in DESIGNS)}
    assert {each.reason for each in site[1].result.altered} == {
        "a consent notice was left out; --keep-overlays keeps it"
    }
    assert [name for name, each in altered.items() if not each.detail.startswith("NOTICE")] == []


def test_nothing_is_accepted(site):
    assert "/accepted" not in site[0].paths


def test_keep_overlays(serve, clone):
    mirror = clone(serve({"/": OVERLAYS["locked"]}).url, keep_overlays=True)
    assert "NOTICE" in mirror.text("/")
    assert mirror.result.altered == ()
