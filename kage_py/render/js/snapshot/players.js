// Gives a video or sound the browser's controls, in place of those that worked only through the site's scripts.

const PLAYER_REPLACED = "a player's own controls gave way to the browser's; --verbatim keeps them";
const MARGIN = 2; // pixels by which a player's part may stick out of its video
const BAR = 100; // the most pixels that a bar of controls adds to a video's height
const AUDIO_WRAPPERS = 3;
const SLIDER = "input[type=range],[role=slider],progress";
const CONTROL = `button,[role=button],[role=menu],select,${SLIDER}`;
const PLAY = /(?<![a-z])(?:play|pause|listen)(?![a-z])|[▶►⏵⏯]/i;
const LONGEST_LABEL = 20;

const boxOf = (element) => element.getBoundingClientRect();
const ownChildren = kage.getter(Element, "children");
const childrenOf = (element) => [...(kage.shadowOf(element)?.children ?? []), ...ownChildren(element)];
const within = (element, selector = "*") => [element, ...kage.treesIn(element).flatMap((tree) => [...tree.querySelectorAll(selector)])].filter((each) => each.matches(selector));
const isSeen = (element) => element.checkVisibility({ visibilityProperty: true, opacityProperty: true });
const isLink = (element) => element.matches("a[href]:not([href^='#'],[href^='javascript:'])");

function isPlayButton(element) {
  if (isLink(element) || !kage.isVisible(element) || !(element.matches(CONTROL) || getComputedStyle(element).cursor === "pointer")) return false;
  const names = within(element).flatMap((each) => ["aria-label", "title", "class", "id"].map((name) => each.getAttribute(name)));
  return PLAY.test(`${names.join(" ")} ${element.textContent}`.replace(/(?<=[a-z])(?=[A-Z])/g, " "));
}

// Whether it shows a link, or words other than the labels of controls. Times such as 0:12 are no words.
function hasContent(element) {
  if (element.matches(`${CONTROL},style,script`) || getComputedStyle(element).display === "none") return false;
  const text = [...element.childNodes].map((node) => (node.nodeType === Node.TEXT_NODE ? node.data : "")).join("").trim();
  const hasWords = /\p{L}/u.test(text) && !(text.length < LONGEST_LABEL && PLAY.test(text));
  return ((hasWords || isLink(element)) && isSeen(element) && boxOf(element).width > MARGIN) || childrenOf(element).some(hasContent);
}

function liesOn(element, box) {
  const { left, top, right, bottom } = boxOf(element);
  return right > left && left >= box.left - MARGIN && top >= box.top - MARGIN && right <= box.right + MARGIN && bottom <= box.bottom + MARGIN;
}

// What holds this element and no other player, from the inside out. A slide or a list item is the last of them.
function wrappersOf(media) {
  const wrappers = [];
  for (const parent of kage.ancestry(media).slice(1)) {
    const inner = wrappers.at(-1) ?? media;
    const isAlike = (other) => other !== inner && other.localName === inner.localName && other.classList[0] && other.classList[0] === inner.classList[0];
    if (parent === document.documentElement || childrenOf(parent).some(isAlike) || within(parent, "video,audio").length > 1) break;
    wrappers.push(parent);
  }
  return wrappers;
}

// The outermost elements in `scope` that pass the test, apart from the media and what holds it.
function partsIn(scope, media, test) {
  const line = kage.ancestry(media);
  const search = (element) => {
    if (element === media || element.localName === "style" || kage.isDropped(element)) return [];
    return !line.includes(element) && test(element) ? [element] : childrenOf(element).flatMap(search);
  };
  return search(scope);
}

const isControlBar = (element) => !hasContent(element) && !element.querySelector("img") && within(element).some((each) => each.matches(SLIDER) || isPlayButton(each));

// The picture that a cover shows, which can be the video's poster instead.
function pictureIn(cover, box) {
  const large = within(cover).filter((each) => kage.isVisible(each) && boxOf(each).width > box.width * 0.8);
  return large.map((each) => each.currentSrc || /^url\("(.+?)"\)/.exec(getComputedStyle(each).backgroundImage)?.[1]).find(Boolean);
}

const isSilentOrEndless = (video) => video.muted || (video.loop && video.autoplay);

// This and `clearAudio` return the dead parts, or null to leave it alone.
// A title or a link that lies on the video stays, and lets clicks through.
function clearVideo(video) {
  const box = boxOf(video);
  const wrappers = wrappersOf(video);
  const isSnug = (element) => boxOf(element).width <= box.width + BAR / 2 && boxOf(element).height <= box.height + BAR;
  const firstLoose = wrappers.findIndex((each) => !isSnug(each));
  const [player, near] = firstLoose < 0 ? [wrappers.at(-1), wrappers.at(-1)] : [wrappers[firstLoose - 1], wrappers[firstLoose]];
  const bars = player ? partsIn(player, video, isControlBar) : [];
  const canSeek = bars.some((bar) => within(bar, SLIDER).length) && bars.some((bar) => within(bar).some(isPlayButton));
  if (!video.controls && !canSeek && isSilentOrEndless(video)) return null; // a background, and what lies on it is content

  const layers = near ? partsIn(near, video, (each) => liesOn(each, box) && getComputedStyle(each).position !== "fixed" && isSeen(each)) : [];
  const poster = !video.poster && layers.map((each) => pictureIn(each, box)).find(Boolean);
  const coversCentre = (each) => boxOf(each).top < box.top + box.height / 2 && boxOf(each).bottom > box.top + box.height / 2;
  if (video.controls && !layers.some(coversCentre)) return null;
  if (poster) plan(video).set("poster", poster);
  const deadIn = (layer) => {
    if (!hasContent(layer)) return kage.isVisible(layer) ? [layer] : [];
    plan(layer).set("style", isLink(layer) ? "pointer-events:auto" : `pointer-events:none${pictureIn(layer, box) ? ";background:none!important" : ""}`);
    return isLink(layer) ? [] : childrenOf(layer).flatMap(deadIn);
  };
  plan(video).set("style", "pointer-events:auto;opacity:1");
  return [...bars, ...layers.flatMap(deadIn)];
}

// A sound without a button, such as a chime, stays out of sight.
function clearAudio(audio) {
  if (audio.controls && audio.checkVisibility()) return null;
  const wrappers = wrappersOf(audio).slice(0, AUDIO_WRAPPERS);
  const scopes = [...wrappers.filter((each) => each !== document.body), audio.nextElementSibling, audio.previousElementSibling];
  const player = scopes.find((each) => each && within(each).some(isPlayButton));
  if (!player) return null;
  for (const wrapper of wrappers.filter((each) => player.contains(each) && getComputedStyle(each).display === "none")) {
    plan(wrapper).set("style", "display:block!important");
  }
  plan(audio).set("style", "display:block!important;visibility:visible;opacity:1;position:static;width:100%;min-width:200px;max-width:600px;height:40px");
  return partsIn(player, audio, isControlBar);
}

const detached = new Set();
kage.afterNew("Audio", (audio) => detached.add(audio));

// A sound that exists only in a script joins the page, if there is no doubt which button plays it.
function attachSound() {
  const sounds = [...detached].filter((each) => /^https?:/.test(each.src));
  const buttons = sounds.length === 1 && !kage.select("video,audio").length ? kage.select(CONTROL).filter(isPlayButton) : [];
  if (buttons.length === 1) buttons[0].after(sounds[0]);
}

// Dead parts are gone after the first time, so a page that is written again gets the same attributes from here.
const planned = new Map();
const plan = (element) => planned.get(element) ?? planned.set(element, new Map()).get(element);

function replace(media) {
  if (media.localName === "video" && !media.checkVisibility()) {
    if (!media.controls && !isSilentOrEndless(media)) plan(media).set("controls", ""); // for when its panel is opened
    return;
  }
  const dead = media.localName === "video" ? clearVideo(media) : clearAudio(media);
  if (!dead) return;
  dead.forEach(kage.hideAndDrop);
  plan(media).set("controls", "").set("data-kage-player", "");
  const name = /^https?:.*?([^/?#]*)(?:[?#]|$)/.exec(kage.streams.sourceOf(media) ?? media.currentSrc)?.[1];
  if (dead.length || name) kage.reportChange(PLAYER_REPLACED, name);
}

kage.replacePlayers = (roots, extra) => {
  attachSound();
  for (const media of roots.flatMap((root) => [...root.querySelectorAll("video,audio")])) {
    if (!planned.has(media) && !media.srcObject && kage.streams.hasAnySource(media) && !kage.ancestry(media).some(kage.isDropped)) replace(media);
  }
  for (const [element, attributes] of planned) for (const [name, value] of attributes) extra(element).set(name, value);
};

// Players' stylesheets hide the browser's controls.
kage.playerRules = (root) => {
  const hasPlayer = [...planned].some(([element, attributes]) => attributes.has("data-kage-player") && element.getRootNode() === root);
  const parts = ["", "-enclosure", "-panel", "-play-button", "-timeline"];
  return hasPlayer ? parts.map((part) => `[data-kage-player]::-webkit-media-controls${part}{display:revert!important}`) : [];
};
