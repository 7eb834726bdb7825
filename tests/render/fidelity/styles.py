"""Styles that are in no element's text, or that stop matching in a copy."""

from tests.render.fidelity.case import BLUE, BOX, RED, page
from tests.support.font import FONT
from tests.support.server import redirect, reply

LINK = '<link id=link rel=stylesheet href="css/s.css">'
SHEET = "const sheet = text => { const s = new CSSStyleSheet; s.replaceSync(text); return s };"

CASES = {
    "rule-inserted": page("<p>x", f"css.sheet.insertRule('p{{{BOX}background:url(a.png)}}')", " ", a_png=RED),
    "registered-property": page(
        "<p>",
        "CSS.registerProperty({name: '--ink', syntax: '<color>', inherits: false, initialValue: 'plum'})",
        f"p{{{BOX}background:var(--ink)}}",
    ),
    "animated-pseudo-element": page(
        "<h1 id=bar>x</h1>",
        "bar.animate({marginLeft: ['0px', '90px']}, {duration: 50, fill: 'forwards', pseudoElement: '::before'})"
        ".onfinish = done",
        "h1::before{content:'a'}",
    ),
    "escaped-url": page("<p>", css=f"p{{{BOX}background:u\\72 l(a.png)}}", a_png=RED),
    "scrolled-between-entries": page(
        "<nav id=side>" + "".join(f"<p style=padding:9px><b>entry</b> {number}" for number in range(60)) + "</nav>",
        "side.scrollTop = 777",
        "nav{height:300px;overflow:auto;border:3px solid;scroll-padding:20px}",
    ),
    "rule-deleted": page("<h1>x</h1>", "css.sheet.deleteRule(0)", "h1{color:red} h1{padding:20px}"),
    "rule-edited": page("<h1>x</h1>", "css.sheet.cssRules[0].style.background = 'teal'", "h1{color:red}"),
    "rule-inserted-in-media": page(
        "<h1>x</h1>", "css.sheet.cssRules[0].insertRule('h1{background:teal}')", "@media (width > 10px){}"
    ),
    "linked-sheet-edited": page(
        "<p>x<h1>y</h1>",
        "link.sheet.insertRule('h1{background:gold}')",
        head=LINK,
        css__s_css=f"p{{{BOX}background:url(a.png);--m:30px;margin:var(--m);margin-top:0}}",
        css__a_png=BLUE,
    ),
    "imported-sheet-edited": page(
        "<h1>x</h1>",
        "onload = () => link.sheet.cssRules[0].styleSheet.cssRules[0].style.color = 'teal'",
        head=LINK,
        css__s_css='@import "t.css";',
        css__t_css="h1{color:red;background:url(a.png)}",
        css__a_png=BLUE,
    ),
    "sheets-disabled": page(
        "<h1>x</h1>",
        "css.sheet.disabled = link.sheet.disabled = true",
        "h1{background:red}",
        LINK,
        css__s_css="h1{border:9px solid}",
    ),
    "alternate-sheet-enabled": page(
        "<h1>x</h1>",
        "link.disabled = true; link.disabled = false; setTimeout(done, 200)",
        head='<link id=link rel="alternate stylesheet" title=dark href=s.css>',
        s_css="h1{background:navy}",
    ),
    "adopted-after-all-others": page(
        "<h1>x</h1><style>h1{background:red}</style>",
        SHEET + "const off = sheet('h1{border:9px solid}'); off.disabled = true;"
        "document.adoptedStyleSheets = [sheet('h1{background:gold}'), sheet('h1{background:teal}'), off]",
    ),
    "adopted-in-shadow": page(
        "<div id=host></div>",
        SHEET + "const root = host.attachShadow({mode: 'open'});"
        "root.innerHTML = '<style>p{color:red}</style><p>words</p>';"
        f"root.adoptedStyleSheets = [sheet('p{{color:white;{BOX}background:url(a.png)}}')]",
        a_png=BLUE,
    ),
    "adopted-and-last-child": page(
        "<div id=host></div>",
        SHEET + "const root = host.attachShadow({mode: 'open'}); root.innerHTML = '<p>one<p>two';"
        "root.adoptedStyleSheets = [sheet('p:last-child{background:gold}')]",
    ),
    "var-shorthands": page(
        "<h1>one</h1><h2 id=two>two</h2><h3>three</h3>",
        "css.sheet.insertRule('@media screen{h1{border:var(--b);border-left-width:0}}', 2);"
        "two.style.padding = 'var(--p)'; two.style.paddingTop = 0; css.sheet.cssRules[1].style.paddingLeft = 0",
        "*{--b:9px solid;--p:30px} h3{padding:var(--p);background:gold} h2{background:teal}",
    ),
    "font-from-url": page(
        "<h1 style='font-family:Made'>AAA</h1>",
        "new FontFace('Made', 'url(f.ttf)').load().then(face => { document.fonts.add(face); done() })",
        f_ttf=FONT,
    ),
    "font-from-bytes": page(
        "<h1 style='font-family:Made Font'>AAA</h1>",
        "fetch('f.ttf').then(r => r.arrayBuffer()).then(data => new FontFace('Made Font', data).load())"
        ".then(face => { document.fonts.add(face); done() })",
        f_ttf=FONT,
    ),
    "defined": page(
        "<x-ready>ready</x-ready><x-never>never</x-never>",
        "customElements.define('x-ready', class extends HTMLElement {})",
        ":not(:defined){visibility:hidden} x-ready:defined{background:gold}",
    ),
    "custom-state": page(
        "<x-box>on</x-box>",
        "customElements.define('x-box', class extends HTMLElement {"
        "constructor() { super(); this.attachInternals().states.add('on') } })",
        "x-box:state(on){background:gold}",
    ),
    "variable-used-elsewhere": page(
        '<p style="--art:url(a.png)"></p><img src=a.png>',
        head=LINK,
        css__s_css=f"p{{{BOX}background:var(--art)}}",
        css__a_png=RED,
        a_png=BLUE,
    ),
    "variable-of-one-sheet-used-in-another": page(
        "<p></p>",
        head="<link rel=stylesheet href=theme/t.css>" + LINK,
        theme__t_css="p{--art:url(a.png)}",
        css__s_css=f"p{{{BOX}background:var(--art)}}",
        css__a_png=BLUE,
    ),
    "variable-used-in-place": page("<p>", css=f"p{{--art:url(a.png);{BOX}background:var(--art)}}", a_png=RED),
    "animation-finished": page(
        "<h1 id=h style='opacity:0'>x</h1>",
        "h.animate({opacity: 1, translate: '90px'}, {duration: 300, fill: 'forwards'}).finished.then(done)",
    ),
    "animation-chained": page(
        "<h1 id=h>x</h1>",
        "h.onanimationend = () => { h.textContent = 'after the animation'; done() }",
        "h1{animation:fade .6s} @keyframes fade{from{opacity:0}}",
    ),
    "selectors-on-urls": page(
        (
            '<a href="../">in</a> <a href="unsaved.pdf#x">pdf</a> <a href="http://site.invalid/">out</a>'
            '<img src="logo.png">'
        ),
        css='a[href^="http"]{background:gold} a[href="../"]{border:4px solid} img[src^=logo]{padding:20px}',
        logo_png=RED,
    ),
    "selectors-on-siblings": page(
        "<div><script></script><h1>second</h1><noscript>no</noscript><h2>fourth</h2></div>",
        css="h1:nth-child(2){background:gold} h1+h2{background:red}",
    ),
    "import-through-redirect": page(
        "<p>",
        head="<link rel=stylesheet href=old.css>",
        old_css=redirect("css/s.css"),
        css__s_css='@import url(t.css) layer(x) screen; @import "missing.css";',
        css__t_css=f'p{{{BOX}background:image-set("a.png" type("image/png") 1x)}}',
        css__a_png=RED,
    ),
    "sheet-in-legacy-encoding": page(
        "<h1></h1>",
        head=LINK,
        css__s_css=reply('@charset "iso-8859-1";h1::after{content:"“été”"}'.encode("cp1252"), "text/css"),
    ),
    "markup-in-css-strings": page(
        "<h1></h1>",
        r"css.sheet.insertRule('@media (10px<width){h1::after{content:\'</sty' + 'le><b>\'}}')",
        " ",
    ),
}
