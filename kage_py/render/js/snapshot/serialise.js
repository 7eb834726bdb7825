// Writes the document as HTML that parses back to what is on the screen. The crawler sanitises it afterwards.

const HTML = "http://www.w3.org/1999/xhtml";
const words = (text) => new Set(text.split(" "));
const VOID = words("area base basefont bgsound br col embed frame hr img input keygen link meta param source track wbr");
const HOLLOW = words("script noscript template iframe noembed noframes");
const IN_HEAD = words("base link meta style title");
const HOLDS_HTML = words("foreignObject desc title mi mo mn ms mtext annotation-xml");
const KEEPS_NEWLINE = words("pre textarea listing");
const ESCAPES = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\r": "&#13;" };

const attributesOf = kage.getter(Element, "attributes");
const namesOf = Function.prototype.call.bind(Element.prototype.getAttributeNames);
const valueOf = Function.prototype.call.bind(Element.prototype.getAttribute);
const nextSiblingOf = kage.getter(Node, "nextSibling");
const firstChildOf = kage.getter(Node, "firstChild");

const escapeText = (text) => text.replace(/[&<\r]/g, (character) => ESCAPES[character]);
const escapeValue = (text) => text.replace(/[&<>"\r]/g, (character) => ESCAPES[character]);
const isStructuredData = (element) => element.localName === "script" && /^\s*application\/ld\+json\s*$/i.test(element.type);
const styleElement = (css) => (css ? `<style>${css.replace(/<(?=\/style)/gi, "\\3c ")}</style>` : "");

kage.startTag = (tag, attributes) => {
  let text = `<${tag}`;
  for (const [name, value] of attributes) if (!/[\s"'<>/=]/.test(name)) text += ` ${name}="${escapeValue(value)}"`;
  return `${text}>`;
};

// Attribute nodes are slow to create, so they are used only for names with capitals, which getAttribute cannot find.
function readAttributes(element) {
  const attributes = new Map();
  const names = namesOf(element);
  for (let at = 0; at < names.length; at++) attributes.set(names[at], valueOf(element, names[at]) ?? attributesOf(element)[at].value);
  return attributes;
}

// By element: a style to add, and markup to write in place of its children. See `kage.override`.
kage.gathered = new Map();
kage.onNewPage(() => kage.gathered.clear());

class Writer {
  extras = new Map();
  prefaces = new Map();
  sheetFiles = new Map();
  plans = new Map();
  // Without scripts nothing varies, and the page comes out as it does when it is saved without the browser.
  keepsOrder = !kage.activity.mutations && !kage.hasScripts();

  extra = (element) => this.extras.get(element) ?? this.extras.set(element, new Map()).get(element);

  document() {
    kage.planScrolling(this.extra);
    kage.planColorScheme(this.extra);
    kage.planRepairs(this.extra);
    return doctype() + this.element(document.documentElement, this.plan(document));
  }

  plan(root) {
    if (!this.plans.has(root)) {
      const nesting = kage.planNesting(root);
      const rules = [...nesting.defaultRules, ...kage.planState(root, this.extra, this.prefaces)];
      // In the first layer, these lose to every rule of the site, as the browser's own would.
      this.plans.set(root, { ...nesting, defaults: styleElement(rules.length ? `@layer{${rules.join("")}}` : "") });
    }
    return this.plans.get(root);
  }

  children(parent, plan) {
    if (parent === document.head && !this.keepsOrder) {
      const shown = [...parent.children].filter((element) => IN_HEAD.has(element.localName) || isStructuredData(element));
      return kage.inStableOrder(shown).map((element) => this.element(element, plan)).join("");
    }
    let text = "";
    for (let node = firstChildOf(parent); node; node = nextSiblingOf(node)) {
      const type = node.nodeType;
      if (type === Node.TEXT_NODE || type === Node.CDATA_SECTION_NODE) text += escapeText(node.data);
      else if (type === Node.ELEMENT_NODE && canShow(node, parent)) text += this.element(node, plan);
    }
    return text;
  }

  element(element, plan) {
    const name = element.localName;
    if (isStructuredData(element) && !kage.isDropped(element)) return `<template data-kage-json-ld="${escapeValue(element.textContent)}"></template>`;
    if (name === "script" || name === "noscript" || kage.isDropped(element)) return "<template></template>";
    const attributes = readAttributes(element);
    kage.describe(element, attributes, this.extras.get(element));
    kage.onWrite?.(element, attributes);
    const content = this.content(element, attributes, plan);
    // Frameworks set attributes in an order that varies from visit to visit.
    const sorted = attributes.size > 1 && !this.keepsOrder ? [...attributes].sort(([a], [b]) => (a < b ? -1 : 1)) : attributes;
    const isStandIn = plan.standIns.has(element);
    const tag = isStandIn ? `kage-${name}` : name === "xmp" || name === "plaintext" ? "pre" : name;
    const start = kage.startTag(isStandIn ? `${tag} data-kage-stand-in` : tag, sorted);
    if (VOID.has(tag) && element.namespaceURI === HTML) return start;
    const markup = `${start}${KEEPS_NEWLINE.has(tag) ? "\n" : ""}${content}</${tag}>`;
    // <applet> does nothing any more, except keep the parser from closing what is open around it.
    if (plan.fenced.has(element)) return `<applet style="display:contents">${markup}</applet>`;
    return (this.prefaces.get(element) ?? "") + markup;
  }

  content(element, attributes, plan) {
    const name = element.localName;
    if (name === "style" || name === "link") {
      const css = kage.sheets.describe(element, attributes);
      if (element.namespaceURI !== HTML) return escapeText(css);
      // Below MathML or SVG, a parser may not agree that this is HTML's <style>, in which tags are text.
      return css.replace(element.closest("math,svg") ? /<(?=[a-z/!?])/gi : /<(?=\/style)/gi, "\\3c ");
    }
    if (name === "template") attributes.delete("shadowrootmode");
    if (HOLLOW.has(name)) return "";
    if (name === "textarea") return escapeText(element.value ?? "");
    const gathered = kage.gathered.get(element);
    if (gathered?.style) attributes.set("style", `${attributes.get("style") ?? ""};${gathered.style}`);
    const inner = this.shadow(kage.shadowOf(element)) + (gathered?.markup ?? this.children(element, plan));
    if (element === document.head) return plan.defaults + inner + styleElement(kage.fontRules()) + this.adoptedAfter(element);
    return element === document.body ? inner + this.adoptedAfter(element) : inner;
  }

  shadow(root) {
    if (!root) return "";
    const plan = this.plan(root);
    const start = `<template shadowrootmode="${root.mode}"${root.delegatesFocus ? " shadowrootdelegatesfocus" : ""}>`;
    return `${start}${plan.defaults}${this.children(root, plan)}${kage.sheets.adopted(root, this.sheetFiles)}</template>`;
  }

  // Adopted sheets come after all others in the cascade.
  adoptedAfter(element) {
    if (!document.adoptedStyleSheets.length) return "";
    const last = !document.head || document.body?.querySelector("style,link[rel~=stylesheet]") ? document.body : document.head;
    return element === last ? kage.sheets.adopted(document, this.sheetFiles) : "";
  }
}

// False for an element that is hidden by its namespace, and that the parser would move to where it shows.
function canShow(element, parent) {
  const around = parent.namespaceURI ?? HTML;
  if (element.namespaceURI === around) return true;
  if (around !== HTML && !HOLDS_HTML.has(parent.localName)) return false;
  return !(element instanceof SVGElement) || element.localName === "svg";
}

function doctype() {
  const { name, publicId, systemId } = document.doctype ?? {};
  if (document.contentType !== "text/html" || !name) return document.compatMode === "BackCompat" ? "" : "<!DOCTYPE html>";
  const ids = [publicId, systemId].filter(Boolean).map((id) => ` "${id}"`).join("");
  return `<!DOCTYPE ${name}${publicId ? " PUBLIC" : systemId ? " SYSTEM" : ""}${ids}>`;
}

// A function that writes single nodes as they are at this moment, with a style to add if one is given.
kage.writer = () => {
  const writer = new Writer();
  return (node, style) => {
    if (!(node instanceof Element)) return node instanceof Text ? escapeText(node.data) : "";
    if (style) writer.extra(node).set("style", style);
    return writer.element(node, writer.plan(node.getRootNode()));
  };
};

// Null if this is not a document that scripts could have changed, such as a picture in a frame.
kage.serialise = async () => {
  const root = document.documentElement;
  const isSvg = document.contentType === "image/svg+xml";
  if (!root || !(isSvg || document.contentType.includes("html"))) return null;
  await kage.sheets.prepare(kage.roots());
  kage.pixels.unreadable = [];
  const markup = isSvg ? new XMLSerializer().serializeToString(root) : new Writer().document();
  const text = kage.pixels.withBlobsMade(markup).toWellFormed();
  for (const resource of kage.made.slice()) resource.text &&= kage.pixels.withBlobsMade(resource.text);
  const made = [];
  for (const resource of kage.made) made.push(await kage.pixels.portable(resource));
  return {
    mime: isSvg ? "image/svg+xml" : "text/html",
    text,
    made,
    base: kage.base(),
    encoding: document.characterSet,
    isLoading: document.readyState === "loading",
    unreadable: kage.pixels.unreadable.length,
    isPlayer: Boolean(kage.hasStreamedMedia) && kage.embeds.isPlayer(),
    warnings: [...kage.warnings],
    details: kage.details,
    errors: kage.uncaughtErrors(),
    unopened: [...kage.unopened].slice(0, 20),
    unparsed: [...kage.unparsed].slice(0, 20),
  };
};
