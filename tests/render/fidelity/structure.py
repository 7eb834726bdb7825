"""Trees and state that outerHTML does not hold, or that do not parse back."""

from tests.render.fidelity.case import BLUE, GREEN, RED, Case, page, svg
from tests.support.server import html, reply

MAKE = (
    "const make = (parent, tag, text = '') => "
    "parent.appendChild(Object.assign(document.createElement(tag), {textContent: text}));"
)
FILL = html("<h1 id=h></h1><img src=a.png>", script="h.textContent = 'framed words'")
LIMITED_QUIRKS = (
    '<!DOCTYPE HTML PUBLIC "-//W3C//DTD HTML 4.01 Transitional//EN" "http://www.w3.org/TR/html4/loose.dtd">'
)
QUIRKS = '<!DOCTYPE HTML PUBLIC "-//W3C//DTD HTML 4.01 Transitional//EN">'
XHTML_DOCTYPE = '<!DOCTYPE html PUBLIC "-//W3C//DTD XHTML 1.0 Transitional//EN" "xhtml1-transitional.dtd">'
MODE_TEST = (
    '<body style="font-size:40px"><table border=1><td><img src=a.png><td>x</table>'
    '<p style="padding:30">y<script>1</script>'
)
XHTML = """<?xml version="1.0"?><html xmlns="http://www.w3.org/1999/xhtml" xmlns:s="http://www.w3.org/2000/svg">
<head><title/><style><![CDATA[ p>b{color:teal} ]]></style></head>
<body><div/><p><b>bold &lt; words</b></p><s:svg><s:circle cx="30" cy="30" r="20"/></s:svg></body></html>"""


def encoded(text, codec, label="", meta=""):
    markup = html(f"<h1>{text}</h1>", meta).encode(codec)
    return Case(reply(markup, f"text/html; charset={label}" if label else "text/html"))


CASES = {
    "shadow-open": page(
        "<div id=host><b slot=s>slotted</b></div>",
        (
            "host.attachShadow({mode: 'open'}).innerHTML = '<style>::slotted(b){color:teal}</style><slot name=s>"
            "</slot><img src=a.png>'"
        ),
        a_png=RED,
    ),
    "attribute-with-capitals": page(
        "<style>p::after{content:attr(data-word)}</style><p id=p data-word=shown>",
        "p.setAttributeNS(null, 'Title', 'only a script can make this'); p.id = 'q'",
    ),
    "shadow-closed-and-nested": page(
        "<div id=host></div>",
        MAKE + "make(make(host.attachShadow({mode: 'closed'}), 'div').attachShadow({mode: 'closed'}), 'h1', 'deep')",
    ),
    "shadow-declared-closed": page(
        "<div><template shadowRootMode=CLOSED><h1>declared</h1><img src=a.png></template></div>", "1", a_png=RED
    ),
    "shadow-without-scripts": page(
        "<div><template shadowrootmode=open><h1>declared</h1><img src=a.png></template></div>", a_png=RED
    ),
    "shadow-manual-slots": page(
        "<div id=host><h1>no</h1><h2>yes</h2></div>",
        MAKE + "make(host.attachShadow({mode: 'open', slotAssignment: 'manual'}), 'slot').assign(host.lastChild)",
    ),
    "frames": page(
        "<iframe src=in/></iframe><iframe src={other}/frames/in/></iframe>"
        "<iframe sandbox=allow-scripts src=in/></iframe>"
        "<object data=in/></object><embed src=in/ type=text/html>",
        in__=FILL,
        in__a_png=RED,
    ),
    "frames-without-address": page(
        "<iframe srcdoc='<img src=a.png><script>document.write(1 + 1)</script>'></iframe><iframe id=blank></iframe>"
        "<iframe src='data:text/html,<h1>data</h1>'></iframe><iframe id=blob></iframe>",
        "blank.contentDocument.write('<h1>written</h1><img src=a.png>'); blank.contentDocument.close();"
        "blob.src = URL.createObjectURL(new Blob(['<h1>blob</h1>'], {type: 'text/html'}))",
        a_png=GREEN,
    ),
    "frames-nested": page(
        "<iframe src={other}/frames-nested/one width=600 height=400></iframe>",
        one=html("<iframe src={origin}/frames-nested/two></iframe>"),
        two=FILL,
        a_png=BLUE,
    ),
    "frame-without-scripts": page("<iframe sandbox src=in></iframe>", **{"in": FILL, "a_png": RED}),
    "frame-of-a-picture": page(
        "<iframe src=a.png></iframe><object data=v.svg></object>",
        a_png=RED,
        v_svg=svg("<image href='a.png' width='30'/><circle id='c' r='9'/><script>c.setAttribute('r', 40)</script>"),
    ),
    "frameset": Case(
        (
            "<html><frameset cols='200,*'><frame src=menu><frame name=main src=in><noframes>none</noframes>"
            "</frameset></html>"
        ),
        {"menu": html("<a href=in target=main>link</a>"), "in": FILL, "a.png": RED},
    ),
    "block-in-paragraph": page(
        script=MAKE + "make(make(document.body, 'p', 'before'), 'div', 'inside').after('after')",
        css="p{background:gold;padding:20px} body>p>div{font-size:40px}",
    ),
    "nested-alikes": page(
        script=MAKE + "for (const tag of ['a', 'button', 'h2', 'li', 'form', 'dd'])"
        "Object.assign(make(make(document.body, tag, 'outer'), tag, 'inner'), {href: '#'}).after('end')",
        css="a,h2,li,form,dd{border:3px solid;padding:9px}",
    ),
    "rows-in-components": page(
        script=MAKE + "const body = make(make(document.body, 'table'), 'tbody');"
        "for (const n of [1, 2]) { const row = make(make(body, 'x-row'), 'tr'); make(row, 'th', n); "
        "make(row, 'td', 'cell') }"
        "make(make(make(document.body, 'table'), 'tr'), 'td', 'bare'); make(document.body, 'td', 'stray')",
        css="x-row{display:contents} td{border:2px solid} table>tr{background:gold}",
    ),
    "strays": page(
        "<svg id=s height=20></svg><h1>shown</h1>",
        MAKE + "make(document.head, 'div', 'in head'); make(s, 'p', 'in svg'); make(make(document.body, 'hr'), 'b')",
    ),
    "globals-of-the-same-name": page(
        "<h1 id=h></h1>",
        (
            "function Node() {} function Element() {} var URL = 'x'; history.replaceState(0, '', '#a'); "
            "h.textContent = URL"
        ),
    ),
    "leading-newlines": page("<pre>\n\none</pre><textarea>\n\ntwo</textarea><xmp><b>three</b></xmp>", "1"),
    "doctype-quirks": Case(QUIRKS + MODE_TEST, {"a.png": RED}),
    "doctype-limited-quirks": Case(LIMITED_QUIRKS + MODE_TEST, {"a.png": RED}),
    "doctype-xhtml": Case(XHTML_DOCTYPE + MODE_TEST, {"a.png": RED}),
    "doctype-none": Case(MODE_TEST, {"a.png": RED}),
    "xhtml": Case(reply(XHTML, "application/xhtml+xml")),
    "mathml": page("<math display=block><mfrac><mi>a</mi><msqrt><mtext><b>b</b></mtext></msqrt></mfrac></math>", "1"),
    "charset-header": encoded("“Привет”", "cp1251", "windows-1251"),
    "charset-meta": encoded("“déjà”", "cp1252", meta="<meta charset=iso-8859-1>"),
    "charset-undeclared": encoded("déjà vu à côté", "cp1252"),
    "charset-bom": encoded("Привет", "utf-16"),
    "charset-koi8": encoded("Привет<script>1</script>", "koi8-r", "koi8-r"),
    "dialog-modal": page(
        "<h1>behind</h1><dialog id=d>in front</dialog>",
        "d.showModal(); document.activeElement.blur()",
        "::backdrop{background:#0088}",
    ),
    "popover": page("<h1>behind</h1><div popover id=p>in front</div>", "p.showPopover()", ":popover-open{color:teal}"),
    "form-values": page(
        "<form><input id=t name=attributes><textarea id=a>old</textarea><input id=c type=checkbox checked>"
        "<input id=r type=range><select id=s><option selected>one<option>two</select></form>",
        "t.value = 'typed'; a.value = 'new <words>'; c.checked = false; r.value = 10; s.value = 'two'",
    ),
    "box-scrolled": page(
        "<div id=box>" + "".join(f"<p>slide {n}</p>" for n in range(9)) + "</div>",
        "box.scrollLeft = 604",
        "#box{display:flex;overflow:hidden;width:300px} p{flex:0 0 300px;border:1px solid}",
    ),
    "canvas": page(
        "<canvas id=c></canvas>", "c.getContext('2d').fillRect(9, 9, 99, 49)", "canvas{padding:9px;background:gold}"
    ),
    "canvas-webgl": page(
        "<canvas id=c></canvas>",
        "const gl = c.getContext('webgl'); gl.clearColor(0, .5, .5, 1); gl.clear(gl.COLOR_BUFFER_BIT)",
    ),
    "canvas-tainted": page(
        "<canvas id=c></canvas>",
        (
            "const i = new Image; i.onload = () => done(c.getContext('2d').drawImage(i, 9, 9)); "
            "i.src = '{other}/canvas-tainted/a.png'"
        ),
        a_png=RED,
    ),
    "canvas-in-a-worker": page(
        "<canvas id=c></canvas>",
        "const w = new Worker('w.js'), o = c.transferControlToOffscreen(); w.postMessage(o, [o]); w.onmessage = done",
        w_js="onmessage = e => { e.data.getContext('2d').fillRect(9, 9, 99, 49); setTimeout(postMessage, 100, 1) }",
    ),
    "blobs": page(
        "<img id=i><p id=p style='height:60px'></p><link id=l rel=stylesheet>",
        "fetch('a.png').then(r => r.blob()).then(blob => { const url = i.src = URL.createObjectURL(blob);"
        "p.style.background = `url(${url})`; l.onload = () => setTimeout(() => done(URL.revokeObjectURL(url)), 100);"
        "l.href = URL.createObjectURL(new Blob(['img{border:9px solid}'], {type: 'text/css'})) })",
        a_png=GREEN,
    ),
}
