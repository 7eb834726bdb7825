// What the other scripts share. All of them run before the page's own, each in a block, with `kage` in scope.
// "The crawler" in their comments is kage's Python side.

Object.defineProperty(window, Symbol.for("kage"), { value: kage });

const { setTimeout, clearTimeout, requestAnimationFrame, cancelAnimationFrame, scheduler, fetch } = window;
kage.real = {
  now: performance.now.bind(performance),
  setTimeout: setTimeout.bind(window),
  clearTimeout: clearTimeout.bind(window),
  requestFrame: requestAnimationFrame.bind(window),
  cancelFrame: cancelAnimationFrame.bind(window),
  postTask: scheduler.postTask.bind(scheduler),
  fetch: fetch.bind(window),
  replaceState: history.replaceState.bind(history),
  listen: Function.prototype.call.bind(EventTarget.prototype.addEventListener),
};

kage.promise = (start) => new Promise(start);
kage.sleep = (ms) => kage.promise((done) => kage.real.setTimeout(done, ms));

const channel = new MessageChannel();
const turns = [];
channel.port1.onmessage = () => turns.shift()();
kage.nextTask = () => kage.promise((done) => channel.port2.postMessage(turns.push(done)));

// Resolves once the next frame is laid out and observers have run. An off-screen iframe gets no frames, hence the timeout.
kage.nextFrame = async () => {
  await kage.promise((done) => {
    const fallback = kage.real.setTimeout(done, window === top ? 1000 : 40);
    kage.real.requestFrame(() => done(kage.real.clearTimeout(fallback)));
  });
  await kage.nextTask();
};

// An error in one of our hooks must never break the page's own call.
function attempt(watch, ...details) {
  try {
    return watch(...details);
  } catch {
    return undefined;
  }
}

kage.attempt = attempt;

// `after`, `before` and `afterNew` hook a browser API.
// A proxy keeps the original's name, length and "[native code]", which libraries check.
kage.after = (owner, name, watch) => {
  if (typeof owner?.[name] !== "function") return;
  owner[name] = new Proxy(owner[name], {
    apply(original, self, args) {
      const result = Reflect.apply(original, self, args);
      attempt(watch, self, args, result);
      return result;
    },
  });
};

kage.before = (owner, name, watch) => {
  if (typeof owner?.[name] !== "function") return;
  owner[name] = new Proxy(owner[name], {
    apply: (original, self, args) => Reflect.apply(original, self, attempt(watch, self, args) ?? args),
  });
};

kage.afterNew = (name, watch) => {
  if (!window[name]) return;
  window[name] = new Proxy(window[name], {
    construct(original, args, target) {
      const made = Reflect.construct(original, args, target);
      attempt(watch, made, args);
      return made;
    },
  });
};

// Reads a property past any override: a form's controls hide those of the same name, and frameworks patch others.
kage.getter = (type, name) => Function.prototype.call.bind(Object.getOwnPropertyDescriptor(type.prototype, name).get);

// Hooks a getter or setter: `half` is "get" or "set". Returns the original, which bypasses the hook.
kage.onAccess = (owner, name, half, watch) => {
  const descriptor = Object.getOwnPropertyDescriptor(owner, name);
  const original = descriptor[half];
  kage.before(descriptor, half, (self, args) => void watch(self, args[0]));
  Object.defineProperty(owner, name, descriptor);
  return (self, value) => original.call(self, value);
};

// Calls `watch` whenever the page opens a store that it shares with its workers.
kage.onDatabase = (watch) => {
  kage.after(IDBFactory.prototype, "open", watch);
  for (const name of ["open", "match"]) kage.after(window.CacheStorage?.prototype, name, watch);
  kage.after(window.StorageManager?.prototype, "getDirectory", watch);
  kage.after(window.StorageBucketManager?.prototype, "open", watch);
};

// Assets that exist only in the browser. `make` returns a token, which the crawler swaps for a name made from the content.
kage.made = [];
kage.make = (resource) => `kage:~${kage.made.push(resource) - 1}~`;

kage.options = {}; // the user's options, once the page has settled
kage.warnings = new Set();
kage.details = {}; // by warning

// A single-page app shows several pages in one document. Whatever we know of only one of them is forgotten in between.
const forgetters = [() => (kage.options = {})];
kage.onNewPage = (forget) => forgetters.push(forget);
kage.startAnew = () => forgetters.forEach((forget) => forget());

// Warns that a rule removed or changed something on purpose.
kage.reportChange = (what, words) => kage.warn(`altered: ${what}`, words);

// `words` is a sample of what is meant, for the report.
kage.warn = (reason, words) => {
  const detail = [...String(words ?? "").slice(0, 1000).trim().replace(/\s+/g, " ")].slice(0, 80).join("").toWellFormed();
  const earlier = kage.details[reason] ?? "";
  kage.warnings.add(reason);
  if (!earlier.includes(detail) && earlier.length < 200) kage.details[reason] = earlier ? `${earlier} | ${detail}` : detail;
};

// The crawler tells our tabs apart by a word at the end of the user agent, which the page must not see.
for (const name of ["userAgent", "appVersion"]) {
  const value = navigator[name].replace(/ kage-tab\/\w+$/, "");
  Object.defineProperty(Navigator.prototype, name, { get: () => value, enumerable: true, configurable: true });
}

// Nobody is there to answer a dialog or read a second window.
window.alert = window.print = () => {};
window.confirm = () => false;
window.prompt = window.open = () => null;
