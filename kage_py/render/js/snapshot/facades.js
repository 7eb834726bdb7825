// A facade stands in for an embedded player or map until it is clicked. It gets a link to what it would load.

const FACADE_LINKED = "an embed that loads on a click links to the live one; --verbatim leaves it alone";
const MOST_TEXT = 600; // a request for consent may be wordy
const EMBED_NAME = /embed|iframe|video|player/;
const EMBED_ADDRESS = /[/.](?:embed|player|iframe)s?\b|youtu\.be\/|youtube\.com\/watch|vimeo\.com\/\d/i;
const NO_EMBED = /\.(?:jpe?g|png|gif|webp|avif|svg|js|css|json|vtt|m3u8|mpd)$|oembed/i;
const ID_NAME = /^(?:data-)?(?:[a-z]+-)*(?:video-?)?id$|^data-(?:embed|video|youtube|vimeo)$/;
const HELD_BACK = "noscript,template,script[type^='text/']:not([type$=javascript])";

const YOUTUBE = "https://www.youtube.com/watch?v=";
const THUMBNAILS = 'img[src*="ytimg.com/vi"],img[src*="youtube.com/vi/"],[style*="ytimg.com/vi"],[style*="youtube.com/vi/"]';

// Services whose facades hold only an id. `name` is looked for in the element's tag, classes and attribute names.
const SERVICES = [
  { name: /youtube|(?<![a-z])yt(?![a-z])/i, id: /^[\w-]{11}$/, page: YOUTUBE },
  { name: /vimeo/i, id: /^\d{5,12}$/, page: "https://vimeo.com/" },
  { name: /dailymotion/i, id: /^x[a-z\d]{4,9}$/, page: "https://www.dailymotion.com/video/" },
];

const linked = new WeakSet();
const frameSourceIn = (markup) => /<iframe\b[^>]*?\s(?:data-)?src=["']?([^"'\s>]+)/i.exec(markup)?.[1].replaceAll("&amp;", "&");
const isEmptyFrame = (element) => element.localName === "iframe" && !element.srcdoc && /^(?:about:|data:|$)/.test(element.src);

function webAddress(text) {
  const url = /^(?:https?:\/)?\/\S+$/.test(text) && URL.parse(text, document.baseURI);
  return url && /^https?:/.test(url.href) && !NO_EMBED.test(url.pathname) ? url.href : undefined;
}

function addressInAttributes(element, names) {
  for (const name of names.filter((each) => each.startsWith("data-"))) {
    const value = element.getAttribute(name);
    const isEmbed = EMBED_NAME.test(name) || (/src|url|href/.test(name) && (EMBED_ADDRESS.test(value) || isEmptyFrame(element)));
    const address = webAddress(frameSourceIn(value) ?? (isEmbed && !/poster|thumb|image|api/.test(name) ? value : ""));
    if (address) return address;
  }
  return undefined;
}

function addressFromId(element, names) {
  const ids = names.filter((name) => name !== "id" && ID_NAME.test(name)).map((name) => element.getAttribute(name));
  if (!ids.length) return undefined;
  const description = [element.localName, ...names, ...["class", "data-provider", "data-service", "data-type"].map((name) => element.getAttribute(name))].join(" ");
  for (const { name, id, page } of SERVICES) {
    const found = name.test(description) && ids.find((value) => id.test(value));
    if (found) return page + found;
  }
  return undefined;
}

// A video's thumbnail names it, and the pointer shows that it can be clicked.
function addressFromThumbnail(element) {
  const id = element.matches(THUMBNAILS) && /\/vi(?:_webp)?\/([\w-]{11})\//.exec(element.src ?? element.style.cssText)?.[1];
  return id && getComputedStyle(element).cursor === "pointer" && YOUTUBE + id;
}

// The facade that this element describes, and the address. What cannot hold a link leaves that to its parent.
function facadeAt(element) {
  if (element.matches(HELD_BACK)) {
    const address = webAddress(frameSourceIn(element.innerHTML) ?? "");
    return address && EMBED_ADDRESS.test(address) && [kage.parentOf(element), address];
  }
  const names = element.getAttributeNames();
  const address = addressInAttributes(element, names) ?? addressFromId(element, names) ?? addressFromThumbnail(element);
  return address && [element.localName === "img" || isEmptyFrame(element) ? kage.parentOf(element) : element, address];
}

function isUnloaded(facade) {
  if (!facade || facade.matches("html,body,iframe,video,audio") || !kage.isVisible(facade) || !facade.offsetHeight) return false;
  if (kage.ancestry(facade).some((each) => linked.has(each) || kage.isDropped(each) || each.matches("a[href]:not([href^='#'])"))) return false;
  const inside = kage.treesIn(facade).flatMap((tree) => [...tree.querySelectorAll("iframe,video,audio,img")]);
  const pictures = inside.filter((each) => each.localName === "img" && each.width > 100);
  const hasLoaded = inside.some((each) => each.localName !== "img" && !isEmptyFrame(each));
  return !hasLoaded && pictures.length <= 2 && !pictures.some((each) => each.closest("a[href]")) && kage.textOf(facade).length < MOST_TEXT;
}

function cover(facade, address) {
  const link = Object.assign(document.createElement("a"), { href: address, target: "_top", title: "Open on the live site" });
  link.style.cssText = "all:initial;position:absolute;inset:0;z-index:1000;cursor:pointer";
  (kage.shadowOf(facade) ?? facade).append(link);
  linked.add(facade);
  kage.reportChange(FACADE_LINKED, URL.parse(address).host);
  return link;
}

const covers = new Map(); // by facade; a page may be written twice
const CANDIDATE = /^data-.*(?:embed|iframe|video|player|youtube|vimeo|src|url|href|html|content|code|id$)|^video-?id$/;
const namesOf = Function.prototype.call.bind(Element.prototype.getAttributeNames);

kage.linkFacades = (roots, extra) => {
  const telling = new Set(roots.flatMap((root) => [...root.querySelectorAll(`${HELD_BACK},${THUMBNAILS}`)]));
  // For speed, the tags of running text are not looked at.
  for (const element of roots.flatMap((root) => [...root.querySelectorAll(":not(code,code *,pre *,svg *,em,strong,dt,td,tr,option)")])) {
    const isCandidate = telling.has(element) || namesOf(element).some((name) => CANDIDATE.test(name));
    const [facade, address] = (isCandidate && element.localName !== "form" && facadeAt(element)) || [];
    if (isUnloaded(facade)) covers.set(facade, cover(facade, address));
  }
  for (const [facade, own] of covers) {
    extra(facade).set("style", `isolation:isolate${getComputedStyle(facade).position === "static" ? ";position:relative" : ""}`);
    for (const link of facade.querySelectorAll("a[href]:not([href^='#'])")) {
      if (link !== own) extra(link).set("style", `z-index:1001${getComputedStyle(link).position === "static" ? ";position:relative" : ""}`);
    }
  }
};

// A frame's `srcdoc` can be a facade that needs no script. In the copy its link may not load inside the frame.
kage.freeFacadeLinks = (extra) => {
  if (location.href !== "about:srcdoc") return;
  for (const link of document.links) if (!link.target && EMBED_ADDRESS.test(link.href)) extra(link).set("target", "_top");
};
