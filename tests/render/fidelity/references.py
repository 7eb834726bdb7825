"""References that work on a web server and break in a folder."""

from base64 import b64encode
from hashlib import sha256

from tests.render.fidelity.case import BLUE, BOX, GREEN, RED, page, svg
from tests.support.font import FONT
from tests.support.server import reply

SPRITES = svg(
    "<style>.a{stroke:#00f} rect{stroke-width:4}</style>"
    "<linearGradient id='g'><stop stop-color='#f00'/><stop offset='1' stop-color='#ff0'/></linearGradient>"
    "<symbol id='box' viewBox='0 0 9 9'><rect class='a' width='9' height='9' fill='url(#g)'/></symbol>"
    "<symbol id='twice'><use href='#box' width='20'/></symbol>"
)
DISC = svg("<circle cx='30' cy='30' r='25'/>")
CSS = f"p{{{BOX}background:gold}}"
PINNED = f'integrity="sha256-{b64encode(sha256(CSS.encode()).digest()).decode()}" crossorigin'

CASES = {
    "sprites": page(
        "<svg><use href='s.svg#box'/></svg><svg><use xlink:href='s.svg#twice'/></svg>"
        "<svg><rect id=g class=a width=50 height=50 /></svg>",
        s_svg=SPRITES,
    ),
    "sprite-in-shadow": page(
        "<div id=host></div>",
        "host.attachShadow({mode: 'open'}).innerHTML = '<svg><use href=\"s.svg#box\"/></svg>'",
        s_svg=SPRITES,
    ),
    "masks": page(
        "<p class=a></p><p class=b></p>",
        head="<link rel=stylesheet href=s.css>",
        s_css=f"p{{{BOX}background:teal}} .a{{-webkit-mask:url(m.svg)}} .b{{--m:url(m.svg);mask-image:var(--m)}}",
        m_svg=DISC,
    ),
    "filter-in-a-file": page(
        "<img src=a.png style='filter:url(f.svg#grey)'>",
        a_png=RED,
        f_svg=svg("<filter id='grey'><feColorMatrix type='saturate' values='0'/></filter>"),
    ),
    "integrity": page(
        "<p></p><img src=a.png crossorigin>", head=f"<link rel=stylesheet href=s.css {PINNED}>", s_css=CSS, a_png=RED
    ),
    "wrong-extensions": page(
        "<p></p><img src=logo><img src='i.php?n=1'><img src='i.php?n=2'><img src=really-svg.png>",
        head="<link rel=stylesheet href=theme.php>",
        theme_php=reply(CSS, "text/css"),
        logo=reply(DISC, "image/svg+xml"),
        **{
            "i_php?n=1": reply(RED, "image/png"),
            "i_php?n=2": reply(BLUE, "text/html"),
            "really-svg_png": reply(DISC, "image/svg+xml"),
        },
    ),
    "odd-characters": page(
        "<img src='a b%25,(1).png'><p></p>",
        css=rf"p{{{BOX}background:url(a\ b%25\,\(1\).png)}}",
        **{"a b%,(1)_png": GREEN},
    ),
    "responsive": page(
        (
            "<img srcset='w,1/a.png 1x,b.png 2x'><picture><source media='(max-width:600px)' srcset=b.png>"
            "<img src=c.png></picture><p></p>"
        ),
        css=f"@media (max-width:600px){{p{{{BOX}background:url(c.png)}}}}",
        **{"w,1__a_png": RED, "b_png": BLUE, "c_png": GREEN},
    ),
    "dead-pictures": page("<img src=gone.png><img src=gone.png alt=words width=99 height=49>"),
    "frame-for-phones-only": page(
        "words<iframe src={other}/frame-for-phones-only/in></iframe>",
        css="@media (min-width:600px){iframe{display:none}}",
        **{"in": "<h1>framed</h1>"},
    ),
    "base": page("<img src=a.png>", head="<base href=sub/>", sub__a_png=RED),
    "web-font": page(
        "<h1>AAA</h1>",
        css=(
            "@font-face{font-family:F;src:url(f.eot?#iefix) format('embedded-opentype'),url(f.ttf?v=1)} "
            "h1{font-family:F}"
        ),
        f_ttf=FONT,
    ),
    "old-attributes": page(
        "<table background=a.png><td height=90>x</table><input type=image src=b.png>", a_png=RED, b_png=BLUE
    ),
    "svg-inline": page(
        "<svg><style>a&gt;text{fill:teal} text::after{content:'&amp;lt;'}</style><a href=../><text y=20>link</text></a>"
        "<image href=a.png x=50 /><foreignObject y=70 width=99 height=50><p>inside</p></foreignObject></svg>",
        "1",
        a_png=RED,
    ),
    "svg-with-entities": page(
        "<img src=v.svg>",
        v_svg='<?xml version="1.0"?><!DOCTYPE svg [<!ENTITY c "teal">]>' + svg("<circle r='50' fill='&c;'/>"),
    ),
    "own-policy": page(
        "<img src=a.png>",
        head="<meta http-equiv=content-security-policy content='img-src http://127.0.0.1:*'>",
        a_png=RED,
    ),
}
