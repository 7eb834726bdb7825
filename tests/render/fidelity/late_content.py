"""Content that arrives after the load event."""

import asyncio
from itertools import count

from aiohttp import web

from tests.render.fidelity.case import RED, page
from tests.support.server import html, reply, slowly

OUT = "<h1 id=out>waiting</h1>"
SHOW = "const show = text => { out.textContent = text; done() };"
LOAD = "fetch('data').then(r => r.text()).then(show)"


def late(script, **files):
    return page(OUT, SHOW + script, **files)


async def socket(request):
    connection = web.WebSocketResponse()
    await connection.prepare(request)
    async for message in connection:
        await asyncio.sleep(0.3)
        await connection.send_str(f"reply to {message.data}")
    return connection


async def events(request):
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    await response.write(b"data: an event\n\n")
    for _ in range(300):
        await asyncio.sleep(0.1)
        await response.write(b": alive\n\n")
    return response


def every_fifth_is_ready():
    polls = count(1)
    return lambda _: web.Response(text="" if next(polls) % 5 else "ready at last")


def with_cors(request):
    headers = {"Access-Control-Allow-Origin": request.headers["Origin"], "Access-Control-Allow-Headers": "x-key"}
    return web.Response(text="from afar", headers=headers)


CASES = {
    "timers": late(
        f"setTimeout(() => requestAnimationFrame(() => setTimeout(() => {LOAD}, 300)), 900)", data="chained"
    ),
    "timer-as-text": page(OUT, "setTimeout('out.textContent = 7; done()', 300)"),
    "interval": late("let n = 0; const id = setInterval(() => ++n == 8 && show(n, clearInterval(id)), 100)"),
    "clock": late(
        "const from = Date.now(); (function tick() { new Date - from > 800 ? show('over') "
        ": requestAnimationFrame(tick) })()"
    ),
    "frames-counted": late("let n = 0; (function tick() { ++n > 50 ? show(n) : requestAnimationFrame(tick) })()"),
    "idle-callback": late("requestIdleCallback(deadline => show(deadline.timeRemaining() > 0))"),
    "timeout-not-reached": late(
        f"const id = setTimeout(() => out.style.color = 'red', 3000); {LOAD}.then(() => clearTimeout(id))",
        data=slowly(0.4, reply("in time")),
    ),
    "far-timer-left-alone": page(OUT, "setTimeout(() => out.remove(), 60000); setInterval(() => out.remove(), 8000)"),
    "polled-until-ready": late(
        "(function poll() { fetch('data').then(r => r.text()).then(t => t ? show(t) : setTimeout(poll, 100)) })()",
        data=every_fifth_is_ready(),
    ),
    "polled-for-ever": late(f"(function poll() {{ fetch('ping?' + Date.now()).then(poll) }})(); {LOAD}", data="beside"),
    "imported": late(
        "import('./a.js').then(m => m.run()).then(show)",
        a_js="export const run = () => import('./b.js').then(m => m.text)",
        b_js="export const text = 'modular'",
    ),
    "other-origin": late(
        "fetch('{other}/other-origin/data', {headers: {'x-key': 1}}).then(r => r.text()).then(show)", data=with_cors
    ),
    "worker": late(
        "new Worker('w.js').onmessage = e => show(e.data)",
        w_js="setTimeout(() => fetch('data').then(r => r.text()).then(postMessage), 500)",
        data="worked",
    ),
    "shared-worker": late(
        "new SharedWorker('w.js').port.onmessage = e => show(e.data)",
        w_js="onconnect = e => fetch('data').then(r => r.text()).then(t => e.ports[0].postMessage(t))",
        data="shared",
    ),
    "websocket": late(
        (
            "const s = new WebSocket(location.href.replace('http', 'ws') + 'ws'); s.onopen = () => "
            "s.send('hello'); s.onmessage = e => show(e.data)"
        ),
        ws=socket,
    ),
    "event-stream": late(
        "const s = new EventSource('events'); s.onmessage = e => show(e.data); s.onerror = () => show('down')",
        events=events,
    ),
    "database": late(
        "const r = indexedDB.open('d'); r.onupgradeneeded = () => r.result.createObjectStore('s').put('stored', 1);"
        "r.onsuccess = () => r.result.transaction('s').objectStore('s').get(1).onsuccess = e => show(e.target.result)"
    ),
    "timers-behind-a-wrapper": late(
        "const wrap = f => () => f(); (function spin() { setTimeout(wrap(spin), 600) })();"
        "fetch('data').then(r => r.text()).then(text => setTimeout(wrap(() => show(text)), 800))",
        data=slowly(3.8, reply("after a long wait")),
    ),
    "many-long-ids": late(
        (
            "Promise.all(Array.from({length: 60}, (_, n) => fetch(`data?id=${1700000000 + n}`))).then(all => "
            "show(all.length))"
        ),
        data="",
    ),
    "rendered-in-slices": late(
        "const {port1, port2} = new MessageChannel, start = new Event('').timeStamp;"
        "port1.onmessage = ({timeStamp}) => timeStamp - start < 600 ? port2.postMessage(0) : show('sliced');"
        "port2.postMessage(0)"
    ),
    "posted-task": late("scheduler.postTask(() => show('posted'), {delay: 400})"),
    "dialogs": late("alert(1); show(confirm(2) + ' ' + prompt(3))"),
    "script-redirect": page(
        OUT,
        "setTimeout(() => location = 'new/', 300); 'done'",
        new__=html("<img src=a.png>", script="isDone = true"),
        new__a_png=RED,
    ),
    "reload-with-cookie": late(
        "document.cookie.includes('seen') ? show('let in') : (document.cookie = 'seen=1', location.reload())"
    ),
    "address-changed": page(
        "<img src=a.png><p style='height:60px;background:url(a.png)'></p><img id=later>",
        "onload = () => { history.pushState(0, '', 'deep/er/'); later.onload = done; later.src = 'b.png' }",
        a_png=RED,
        deep__er__b_png=RED,
    ),
}
