// Which events the page's scripts wait for, and where. Listeners that are removed again still count.

const targets = new Map(); // by type of event
const typesOf = new Map(); // for each listener on the whole page

const addTo = (map, key, value) => (map.get(key) ?? map.set(key, new Set()).get(key)).add(value);

kage.before(EventTarget.prototype, "addEventListener", (self, [type, listener]) => {
  const target = self ?? window;
  addTo(targets, type, target);
  if (target === window || target === document || target === document.documentElement || target === document.body) addTo(typesOf, listener, type);
});

const CLICKS = ["click", "mousedown", "mouseup", "pointerdown", "pointerup"];
const HOVERS = ["mouseenter", "mouseover", "pointerenter", "pointerover"];
for (const type of ["scroll", "wheel", ...CLICKS, ...HOVERS]) {
  for (const { prototype } of [HTMLElement, SVGElement]) kage.onAccess(prototype, `on${type}`, "set", (target, handler) => handler && addTo(targets, type, target));
}

const [observedForView, observedForSize] = [new Set(), new Set()];
kage.after(IntersectionObserver.prototype, "observe", (_self, [target]) => observedForView.add(target));
kage.after(ResizeObserver.prototype, "observe", (_self, [target]) => {
  observedForSize.add(target);
  kage.listeners.watchesWidth = true;
});
kage.after(window, "matchMedia", (_self, [query]) => (kage.listeners.watchesWidth ||= /width/.test(query)));

kage.listeners = {
  watchesWidth: false,
  observedForView,
  observedForSize,
  CLICKS,
  HOVERS,

  // Whatever a script gave a listener for one of these types. Of handlers such as `onclick`, only those above count.
  targetsOf: (...types) => [...new Set(types.flatMap((type) => [...(targets.get(type) ?? [])]))],

  has: (target, ...types) => types.some((type) => targets.get(type)?.has(target) || Boolean(target[`on${type}`])),

  // The types that each listener on the whole page waits for.
  onPage: () => [...typesOf.values()].map((types) => [...types]),
};

kage.hasScripts = () =>
  kage.listeners.targetsOf(...CLICKS).length > 0 || Boolean(document.querySelector("script,[onclick],[onchange],[onmouseover],[onmouseenter],[onmousedown],[href^='javascript:' i]"));
