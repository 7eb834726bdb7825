// Ends the ways to the site that the crawler cannot see, before controls are pressed. A worker may have a socket too.
// The hooks are there from the start, since a page may keep a reference to `send`.

const sharedPorts = new WeakSet();
let isSilenced = false;
kage.afterNew("SharedWorker", ({ port }) => sharedPorts.add(port));

function mute(owner, name, applies = () => true) {
  if (!owner) return;
  owner[name] = new Proxy(owner[name], {
    apply: (original, self, args) => (isSilenced && applies(self) ? void kage.activity.swallowed++ : Reflect.apply(original, self, args)),
  });
}
for (const owner of [WebSocket, window.RTCDataChannel]) mute(owner?.prototype, "send");
for (const owner of [Worker, BroadcastChannel]) mute(owner.prototype, "postMessage");
mute(MessagePort.prototype, "postMessage", (port) => sharedPorts.has(port));

window.WebSocket = new Proxy(WebSocket, {
  construct(original, args, target) {
    if (!isSilenced) return Reflect.construct(original, args, target);
    kage.activity.swallowed++;
    return new EventTarget(); // which never opens
  },
});

// The crawler calls this in child frames.
kage.silence = () => (isSilenced = true);
