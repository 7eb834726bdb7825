// The only script that a copy may hold. It replays what each control did at capture, and undoes it again.
// It parses no markup and takes attribute values only from sealed elements, so a forged recording gains nothing.
//
// A record has the `node` that is pressed, and the `parent` record that must be applied for it to work. It is one of:
//   - a disclosure, with `steps` that change the page, and a `group` in which one is open at a time;
//   - a hover menu, or the page at the width of a phone, also with `steps`;
//   - a widget with `states`. Each is a record whose steps follow those before it, with `moves` from a node to a state;
//   - a `link`, the `links` of a <select>, a `place` on the page, or a button that `closes` its parent.
(() => {
  "use strict";
  const { controls, styles } = JSON.parse(document.currentScript.dataset.kageControls);
  const FIXED = "script,style,link,meta,base,template,set,animate";
  const INERT_NAME = /^(class|style|hidden|inert|dir|aria-.*|data-.*)$/;
  // A form's controls hide its properties of the same name.
  const is = (element, selector) => Element.prototype.matches.call(element, selector);
  const nodes = new Map();
  const undos = new Map(); // for each control that is not as it was saved

  function index(root) {
    for (const element of root.querySelectorAll("*")) {
      if (element.hasAttribute("data-kage-node")) nodes.set(Number(element.getAttribute("data-kage-node")), element);
      if (element.shadowRoot) index(element.shadowRoot);
      if (is(element, "template[data-kage-part]")) index(element.content);
    }
  }

  // Classes go one by one, since several controls may change those of one element.
  function setAttributes(element, from, to) {
    const isAlike = element.localName === to.localName && element.namespaceURI === to.namespaceURI;
    for (const name of new Set([...from.getAttributeNames(), ...to.getAttributeNames()])) {
      if (name === "data-kage-node" || from.getAttribute(name) === to.getAttribute(name) || !(isAlike || INERT_NAME.test(name))) continue;
      if (name === "class") {
        element.classList.remove(...[...from.classList].filter((word) => !to.classList.contains(word)));
        element.classList.add(...[...to.classList].filter((word) => !from.classList.contains(word)));
      } else if (to.hasAttribute(name)) element.setAttributeNode(to.getAttributeNode(name).cloneNode());
      else element.removeAttribute(name);
    }
  }

  // Children that stay are not moved, and so keep their focus and scroll position.
  function arrange(parent, order, arriving, leaving) {
    for (const node of Array.from(parent.childNodes)) if (node instanceof Text || leaving.includes(node)) node.remove();
    let previous;
    for (const node of order) {
      if (node instanceof Text || arriving.includes(node)) parent.insertBefore(node, previous ? previous.nextSibling : parent.firstChild);
      if (node.parentNode === parent) previous = node;
    }
  }

  // Returns a function that undoes the step.
  function take(step) {
    const element = nodes.get(step.node);
    if (!element || is(element, FIXED)) return () => {};
    if (!step.order) {
      const [from, to] = [nodes.get(step.from), nodes.get(step.to)];
      if (!from || !to) return () => {};
      setAttributes(element, from, to);
      return () => setAttributes(element, to, from);
    }
    const parent = (step.inShadow && element.shadowRoot) || element;
    const find = (list) => list.flatMap((item) => (typeof item === "string" ? new Text(item) : (nodes.get(item) ?? [])));
    const [before, added] = [[...parent.childNodes], find(step.added)];
    const gone = find(step.gone).filter((node) => node.parentNode === parent);
    arrange(parent, find(step.order), added, gone);
    return () => arrange(parent, before, gone, added);
  }

  function anchor(control) {
    const [id, right, down] = control.anchored;
    const box = nodes.get(id);
    const running = box.getAnimations({ subtree: true }).filter((animation) => animation.effect.getComputedTiming().endTime < Infinity);
    for (const animation of running) animation.finish();
    box.style.translate = "";
    const [from, to] = [nodes.get(control.node).getBoundingClientRect(), box.getBoundingClientRect()];
    const [x, y] = [from.x + right - to.x, from.y + down - to.y];
    if (Math.hypot(x, y) > 2) box.style.translate = `${x}px ${y}px`;
  }

  // Two controls that replace the same rows, as a filter and a pager do, were each recorded without the other.
  const listsOf = (control) => control.steps.filter((step) => step.gone?.length).map((step) => step.node);
  function revertRivals(control) {
    const lists = listsOf(control);
    for (const other of undos.keys()) {
      if (!isWithin(control, other) && !other.isPhone && listsOf(other).some((id) => lists.includes(id) && !is(nodes.get(id), "body"))) revert(other);
    }
  }

  // Only a script can put a dialog above the page, or take it from there.
  function syncDialogs() {
    for (const dialog of document.querySelectorAll("dialog:modal:not([open]),dialog[data-kage-modal][open]:not(:modal,[data-kage-backdrop] + *)")) {
      if (dialog.toggleAttribute("open")) dialog.close();
      else dialog.showModal();
    }
  }

  function apply(control) {
    revertRivals(control);
    undos.set(control, control.steps.map(take).reverse());
    syncDialogs();
    if (control.anchored) anchor(control);
  }

  function revert(control) {
    for (const inner of [...undos.keys()].reverse()) if (controls[inner.parent] === control && undos.has(inner)) revert(inner);
    for (const undo of undos.get(control) ?? []) undo();
    undos.delete(control);
    syncDialogs();
  }

  const stateOf = (widget) => widget.states.map((at) => controls[at]).findLast((state) => undos.has(state)) ?? widget;

  function goTo(widget, target) {
    revert(widget);
    for (const at of widget.states.slice(0, target + 1)) apply(controls[at]);
  }

  // Each member of a group was recorded from the saved state, so at most one is applied at a time.
  function toggle(control) {
    const members = control.group ? controls.filter((each) => each.group === control.group) : [control];
    const active = members.find((each) => undos.has(each));
    const isOpen = control.wasOpen ? !active : active === control;
    const first = members.find((each) => each.wasOpen);
    const next = isOpen ? first : control.wasOpen ? undefined : control;
    if ((isOpen && control.isTab) || (next && !next.steps)) return;
    if (active) revert(active);
    if (next) apply(next);
  }

  const isShown = (control) => control.parent === undefined || undos.has(controls[control.parent]);
  const isLive = (control) =>
    isShown(control) &&
    ((control.steps && !control.moves && !control.isHover) ||
      (control.link ?? control.place ?? control.closes) ||
      (control.wasOpen && controls.some((each) => each.steps && each.group && each.group === control.group)));
  const idOf = (element) => Number(Element.prototype.getAttribute.call(element, "data-kage-node")) || NaN;
  const recordsAt = (element) => controls.filter((control) => control.node === idOf(element));
  const widgets = () => controls.filter((control) => control.states && isShown(control));
  const controlAt = (element) =>
    recordsAt(element)
      .map((control) => controls[control.sameAs] ?? control)
      .findLast(isLive) ?? widgets().findLast((widget) => idOf(element) in (stateOf(widget).moves ?? {}));
  const isWithin = (control, outer) => Boolean(control) && (control === outer || isWithin(controls[control.parent], outer));
  const openPopups = () => [...undos.keys()].filter((control) => control.isPopup);
  const pathOf = (event) => event.composedPath().filter((each) => each instanceof Element);
  const follow = (id) => nodes.get(id) instanceof HTMLAnchorElement && document.importNode(nodes.get(id)).click();

  function press(control, element) {
    if (control.states) goTo(control, stateOf(control).moves[idOf(element)]);
    else if (control.link) follow(control.link);
    else if (control.place) nodes.get(control.place).scrollIntoView({ behavior: "smooth" });
    else if (control.closes) revert(controls[control.parent]);
    else toggle(control);
  }

  // The script of the site wrote sizes for one width, so everything starts anew at the other.
  const phone = controls.find((control) => control.isPhone);
  const narrow = matchMedia("(max-width: 600px)");
  function fitWidth() {
    if (!phone) return;
    for (const control of [...undos.keys()].reverse()) revert(control);
    if (narrow.matches) apply(phone);
  }

  // Between the two widths, the site's styles may already show a control that was recorded for the phone.
  function phoneControlIn(path) {
    const isThere = (control) => controls[control.parent] === phone && path.some((each) => control.node === idOf(each) || idOf(each) in (control.moves ?? {}));
    return phone && !undos.has(phone) && !path.some(controlAt) && controls.some(isThere);
  }

  addEventListener("DOMContentLoaded", () => {
    index(document);
    styles.forEach(take);
    fitWidth();
    narrow.addEventListener("change", fitWidth);
  });

  addEventListener("click", (event) => {
    const path = pathOf(event);
    if (phoneControlIn(path)) apply(phone);
    const target = path.find((each) => controlAt(each) || is(each, "a[href]:not([href='#']),[role=group],[role=menuitem],[role=option],label,input,summary"));
    const control = target && controlAt(target);
    const isIdle = !path.some((each) => is(each, "a,button,[role=menuitem],[role=option]"));
    for (const popup of openPopups()) {
      const panel = nodes.get(popup.panel);
      const isBeside = !path.includes(panel) || (path[0] === panel && panel.offsetWidth > innerWidth * 0.9);
      const isOwn = isWithin(control, popup) || (control?.states && isWithin(popup, control));
      if (!isOwn && !(target && is(target, "label,input,summary") && !isBeside) && (control || !isIdle || isBeside)) revert(popup);
    }
    if (!control) return;
    if (!is(target, "input")) event.preventDefault();
    press(control, target);
  });

  addEventListener("change", ({ target }) => {
    const link = recordsAt(target).find((control) => control.links)?.links[target.selectedIndex];
    if (link) follow(link);
  });

  // A menu stays for a moment, so that the pointer can cross a gap on its way there.
  let leaving;
  function point(event) {
    const path = pathOf(event);
    const isOver = (menu) => path.includes(nodes.get(menu.node)) || path.includes(nodes.get(menu.panel));
    const menus = controls.filter((control) => control.isHover);
    const wanted = menus.filter(isOver);
    const closeOthers = () => menus.forEach((menu) => undos.has(menu) && !wanted.some((each) => isWithin(each, menu)) && revert(menu));
    clearTimeout(leaving);
    if (wanted.length) closeOthers();
    else leaving = setTimeout(closeOthers, 300);
    for (const menu of wanted) if (isShown(menu) && !undos.has(menu)) apply(menu);
  }
  if (controls.some((control) => control.isHover)) for (const type of ["pointerover", "focusin"]) addEventListener(type, point);

  function move(among, from, step) {
    const next = among.at((among.indexOf(from) + step) % among.length);
    next?.focus();
    return next;
  }

  // Returns whether the key meant anything here.
  function onKey(key, element) {
    const [control, popup] = [controlAt(element), openPopups().at(-1)];
    const step = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[key];
    const deck = widgets().findLast((widget) => widget.byKeyboard);
    const turn = step ?? { PageDown: 1, " ": 1, PageUp: -1 }[key];
    if (key === "Escape" && popup) {
      revert(popup);
      nodes.get(popup.node).focus();
    } else if ((key === "Enter" || key === " ") && control && !is(element, "input")) element.click();
    else if (turn && deck && !is(element, "input,textarea")) goTo(deck, stateOf(deck)[turn > 0 ? "forward" : "back"]);
    else if (step && control?.isTab) {
      const tabs = controls.filter((each) => each.group === control.group && isLive(each)).map((each) => nodes.get(each.node));
      move(tabs, element, step).click();
    } else if (step && popup?.panel && !is(element, "input,textarea")) {
      move([...nodes.get(popup.panel).querySelectorAll("a[href],button,[role^=menuitem],[role=option]")], element, step);
    } else return false;
    return true;
  }

  addEventListener("keydown", (event) => {
    if (!event.altKey && !event.ctrlKey && !event.metaKey && onKey(event.key, pathOf(event)[0])) event.preventDefault();
  });
})();
