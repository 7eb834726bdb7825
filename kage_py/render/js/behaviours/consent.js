// Finds consent notices. A page about cookies is not one: a notice is pinned or named as such, and asks for a decision.

const VENDORS = `#onetrust-consent-sdk,#CybotCookiebotDialog,#CybotCookiebotDialogBodyUnderlay,#usercentrics-root,#usercentrics-cmp-ui,
#didomi-host,#qc-cmp2-container,#truste-consent-track,#iubenda-cs-banner,#cc-main:has(.cm-wrapper,.pm-wrapper),#BorlabsCookieBox,
#cookiescript_injected,#cmplz-cookiebanner-container,#tarteaucitronRoot,#axeptio_overlay,#hs-eu-cookie-confirmation,#cookie-law-info-bar,
#termly-code-snippet-support,#shopify-pc__banner,[id^=sp_message_container],.truste_overlay,.truste_box_overlay,.fc-consent-root,
.osano-cm-window,.cky-consent-container,.cky-overlay,.klaro .cookie-notice,.klaro .cookie-modal`;
// Any site might choose these names, as for a comparison or a credit card.
const MAYBE_VENDORS = "#cmpbox,#cmpbox2,#cmpwrapper,#ccc-overlay,#ccc-notify,#ccc-module,.cc-window[role=dialog]";
const CONSENT_HOST = /^https?:\/\/(?:consent\.|cmp\.|[^/]*privacy-mgmt\.com\/)/;
const DIALOG = "dialog,[role=dialog],[role=alertdialog],[aria-modal=true]";
const BUTTONS = "button,a,[role=button],[onclick],input[type=button],input[type=submit],[class*=btn],[class*=button],[class*=close]";
const CONTENT = "main,article,[role=main],nav,[role=navigation],textarea,input:is(:not([type]),[type=text],[type=email],[type=password],[type=search])";
const LONGEST_LABEL = 40;
const MOST_LINKS = 10;
const LONGEST_NOTICE = 1500; // unless it is a dialog or named as a notice

const { isTopic, isName, isSureName, ask } = kage.consentWords;
const isShown = (element) => element.checkVisibility() || getComputedStyle(element).display === "contents";
function isPinned(element) {
  const { position } = getComputedStyle(element);
  // A narrow sticky box is a sidebar.
  return position === "fixed" || (position === "sticky" && element.offsetWidth > innerWidth * 0.6) || element.matches("dialog[open]");
}
const nameOf = (element) => `${["id", "class", "aria-label", "title"].map((name) => element.getAttribute(name)).join(" | ")} | ${element.localName}`;
const isNamed = (element) => isName(nameOf(element));
const within = (element, selector) => kage.treesIn(element).flatMap((tree) => [...tree.querySelectorAll(selector)]);
const holdsContent = (element) => element.matches(`html,body,${CONTENT}`) || within(element, CONTENT).some(isRealContent);
// Notices also use these tags, for their own few words and links.
const isRealContent = (part) => isShown(part) && (part.matches("input,textarea") || !isTopic(part.textContent) || part.textContent.length > LONGEST_NOTICE);

const labelOf = (button) => (kage.textOf(button) || button.value || button.ariaLabel || button.getRootNode().host?.textContent || "").trim();
const leadsAway = (button) => button.matches("a[href]:not([href='#'],[href^=javascript],[role=button],[class*=btn],[class*=button])");

// A menu may mention cookies and consent too, but it is all links, while a notice has sentences.
function isProse(element, text) {
  const links = within(element, "a,button,summary,[role=button]").filter(isShown);
  const prose = text.length - links.reduce((sum, link) => sum + kage.textOf(link).length + 1, 0);
  return prose >= 8 && prose > text.length / 5 && links.filter(leadsAway).length <= MOST_LINKS;
}

function asksForConsent(element) {
  const text = kage.textOf(element);
  if (!isTopic(text) || !isProse(element, text)) return false;
  const controls = within(element, BUTTONS).filter((control) => isShown(control) && !control.ariaExpanded);
  const labels = (among) => among.map(labelOf).filter((label) => label.length <= LONGEST_LABEL);
  return ask({ text, buttons: labels(controls.filter((control) => !leadsAway(control))), links: labels(controls.filter(leadsAway)), name: nameOf(element) });
}

// An application may live in one fixed box, and its page may be the cookie policy.
function isPageItself(box) {
  if (!isPinned(box)) return Boolean(box.closest("main,article,[role=main]") ?? box.querySelector("h1")) || kage.textOf(box).length > LONGEST_NOTICE;
  if (box.matches(DIALOG) || box.querySelector(DIALOG) || isNamed(box)) return false;
  const { length } = kage.textOf(box);
  return length > LONGEST_NOTICE || (kage.screenShare(box) > 0.6 && !kage.isVeil(box) && length * 2 > kage.textOf(document.body).length);
}

function noticeAround(element, isHolder) {
  const line = kage.ancestry(element).filter((each) => !each.matches("html,body"));
  const box = line.find(isHolder);
  if (!box || !isShown(element)) return undefined;
  if (!holdsContent(box)) return asksForConsent(box) && !isPageItself(box) ? box : undefined;
  // A fixed header may hold a notice beside the site's menu.
  const part = isPinned(box) && kage.screenShare(box) < 0.5 && line.slice(0, line.indexOf(box)).find(asksForConsent);
  return part && !holdsContent(part) ? part : undefined;
}

function mentions(root) {
  if (!isTopic((root.body ?? root).textContent)) return [];
  const found = new Set();
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  for (let node; (node = walker.nextNode()); ) {
    const holder = kage.parentOf(node);
    if (holder && !/^(script|style)$/.test(holder.localName) && isTopic(node.data)) found.add(holder);
  }
  return [...found];
}

function writtenNotices(roots) {
  const holders = new Map();
  const isHolder = (element) => {
    if (!holders.has(element)) holders.set(element, isPinned(element) || (isNamed(element) && asksForConsent(element)));
    return holders.get(element);
  };
  const tried = new Set();
  return roots.flatMap(mentions).flatMap((element) => {
    const box = kage.ancestry(element).find(isHolder);
    if (!box || tried.has(box) || !isShown(element)) return [];
    tried.add(box);
    const notice = noticeAround(element, isHolder);
    // If a named part lies inside a pinned notice, take the whole notice.
    return notice ? [(!isPinned(notice) && noticeAround(element, isPinned)) || notice] : [];
  });
}

kage.consent = {
  // The pinned box that holds a frame over the page, as a list of one or none.
  aroundFrame(frame) {
    const box = kage.ancestry(frame).find(isPinned);
    return box && !holdsContent(box) && kage.textOf(box).length < 100 && kage.textOf(document.body) ? [box] : [];
  },

  isWholeDocument: () => kage.textOf(document.body).length < LONGEST_NOTICE && asksForConsent(document.body),

  find(roots) {
    const select = (selector) => roots.flatMap((root) => [...root.querySelectorAll(selector)]);
    const frames = select("iframe").filter((frame) => isSureName(nameOf(frame)) || CONSENT_HOST.test(frame.src));
    const confirmed = select(MAYBE_VENDORS).filter((element) => kage.isBare(element) || isTopic(kage.textOf(element)));
    const branded = [...select(VENDORS), ...confirmed].filter((element) => !element.matches("html,body") && !element.querySelector("main"));
    return [...branded, ...frames.flatMap(this.aroundFrame), ...writtenNotices(roots)];
  },
};
