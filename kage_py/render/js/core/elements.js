// Helpers for elements: how they appear to a reader, and pressing them.

// The element and its ancestors, through slots and shadow roots.
kage.ancestry = (element) => {
  const line = [];
  for (let each = element; each; each = each.assignedSlot ?? kage.parentOf(each)) line.push(each);
  return line;
};

// The element and the shadow roots at and below it.
kage.treesIn = (element) => {
  const own = kage.shadowOf(element);
  return [...kage.roots(element), ...(own ? kage.roots(own) : [])];
};

kage.rectOf = Function.prototype.call.bind(Element.prototype.getBoundingClientRect);

kage.isVisible = (element) => element.checkVisibility({ visibilityProperty: true });

kage.textOf = (element) =>
  kage
    .treesIn(element)
    .flatMap((tree) => (tree instanceof ShadowRoot ? [...tree.children].filter((child) => child.localName !== "style") : tree))
    .map((part) => part.innerText ?? "")
    .join(" ")
    .trim();

const PICTURES = "img,video,canvas,iframe,svg";
kage.isBare = (element) => !kage.textOf(element) && !element.matches(PICTURES) && ![...element.querySelectorAll(PICTURES)].some(kage.isVisible);

kage.screenShare = (element) => {
  const { left, right, top, bottom } = element.getBoundingClientRect();
  const across = Math.min(right, innerWidth) - Math.max(left, 0);
  const down = Math.min(bottom, innerHeight) - Math.max(top, 0);
  return (Math.max(across, 0) * Math.max(down, 0)) / (innerWidth * innerHeight);
};

// Whether it dims or blurs what lies below it.
kage.isVeil = (element, pseudo) => {
  const { position, backgroundColor, backdropFilter, opacity, zIndex } = getComputedStyle(element, pseudo);
  const alpha = Number(/(?:rgba\(.*,|\/) ([\d.]+)\)/.exec(backgroundColor)?.[1] ?? 1) * opacity;
  return /fixed|absolute/.test(position) && !(zIndex < 0) && (backdropFilter !== "none" || (alpha > 0 && alpha < 1));
};

// Sends every event of a mouse click, even to a covered element. Libraries differ in which of them they act on.
kage.press = (element) => {
  const { x, y, width, height } = element.getBoundingClientRect();
  const common = { bubbles: true, cancelable: true, composed: true, view: window, detail: 1, clientX: x + width / 2, clientY: y + height / 2 };
  const send = (Kind, type, buttons) =>
    element.dispatchEvent(new Kind(type, { ...common, buttons, pointerType: "mouse", pointerId: 1, isPrimary: true, width: 1, height: 1, pressure: buttons / 2 }));
  if (send(PointerEvent, "pointerdown", 1) && send(MouseEvent, "mousedown", 1)) element.focus?.({ preventScroll: true, focusVisible: false });
  send(PointerEvent, "pointerup", 0);
  send(MouseEvent, "mouseup", 0);
  send(PointerEvent, "click", 0);
};
