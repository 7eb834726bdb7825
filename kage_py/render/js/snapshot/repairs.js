// What worked on the live page only through its scripts, and can be made to work without them.

const PLAYER_REPLACED = "a player's own controls gave way to the browser's; --verbatim keeps them";
const MARGIN = 2; // pixels by which a player's part may stick out of its video

// A browser does not follow a link in editable text.
function freeEditableLinks(extra) {
  for (const link of document.querySelectorAll("[contenteditable] a[href]")) if (link.isContentEditable) extra(link).set("contenteditable", "false");
}

// Sites that show their users' text prefix its ids, as in user-content-install, and find the place by script.
function resolveAnchors(extra) {
  const hasTarget = (name) => document.getElementById(name) || document.getElementsByName(name).length;
  for (const link of document.querySelectorAll('a[href^="#"]')) {
    const name = link.getAttribute("href").slice(1);
    if (!/^[\p{L}\d][\p{L}\d_.-]*$/u.test(name) || name === "top" || hasTarget(name)) continue;
    const places = document.querySelectorAll(`:is(h1,h2,h3,h4,h5,h6,a,li)[id$="-${name}"]`);
    if (places.length === 1 && places[0] !== link) extra(link).set("href", `#${places[0].id}`);
  }
}

function liesOn(element, box) {
  const { left, top, right, bottom } = element.getBoundingClientRect();
  const isWithin = left >= box.left - MARGIN && top >= box.top - MARGIN && right <= box.right + MARGIN && bottom <= box.bottom + MARGIN;
  return isWithin && right > left && getComputedStyle(element).position === "absolute";
}

// A video that plays by itself, loops or is silent is decoration, and what lies on it is content.
const needsControls = (video) =>
  !(video.controls || video.autoplay || video.loop || video.muted) && video.paused && video.currentSrc && !kage.pixels.isStreamed(video) && video.checkVisibility();

function replacePlayers(extra) {
  for (const video of [...document.querySelectorAll("video")].filter(needsControls)) {
    const box = video.getBoundingClientRect();
    const near = video.parentElement.parentElement ?? video.parentElement;
    const parts = [...near.querySelectorAll("*")].filter((each) => !each.contains(video) && !each.closest("a[href]") && liesOn(each, box));
    for (const part of parts) extra(part).set("style", "display:none!important");
    extra(video).set("controls", "");
    kage.reportChange(PLAYER_REPLACED, URL.parse(video.currentSrc)?.pathname);
  }
}

// A page without scripts must come out as it would without the browser.
kage.planRepairs = (extra) => {
  if (!document.querySelector("script")) return;
  freeEditableLinks(extra);
  resolveAnchors(extra);
  if (!kage.options.verbatim) replacePlayers(extra);
};
