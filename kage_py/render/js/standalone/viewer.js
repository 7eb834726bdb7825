// Runs in each frame of a copy that is being verified. It only watches.

const closedRoots = new WeakMap();
const watcher = {
  addRoot: (root) => closedRoots.set(root.host, root),
  shadowOf: (element) => element.shadowRoot ?? closedRoots.get(element),
  blocked: [], // what only the Content-Security-Policy kept from leaving
};
Object.defineProperty(window, Symbol.for("kage"), { value: watcher });
addEventListener("securitypolicyviolation", ({ blockedURI }) => watcher.blocked.push(blockedURI), true);
