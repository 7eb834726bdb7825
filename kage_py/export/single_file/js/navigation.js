// Shows the page that the address names, and keeps the history.
//
// A page is written over the document itself rather than into a frame. So anchors, printing, finding, the title and a
// phone's viewport all work as they do in the folder.

const SEARCH_PAGE = "_kage/search.html";
const SAVE_DELAY = 250; // Safari refuses more than 100 changes of the history in 10 seconds
const { withoutFragment, fragmentOf } = viewer;
let shown; // the address on screen, without its fragment
let latest; // stands for the last call of `show`, which alone may finish
let isSettled = false; // whether the scroll position is the reader's own
let saving, firstMode;

// The search page keeps its own place in the history, and rewrites its address.
const isSearch = (address) => viewer.memberAt(address) === SEARCH_PAGE;

async function show(address) {
  const [own, { state }] = [(latest = {}), history];
  [shown, isSettled] = [undefined, false];
  const html = await viewer.pageFor(viewer.memberAt(address), fragmentOf(address));
  if (own !== latest) return;
  shown = withoutFragment(address);
  viewer.writePage(window, html, () => {
    if (state) history.replaceState(state, ""); // opening the document may have cleared it
    viewer.restoreFrames(state?.frames);
    addEventListener("popstate", onTraverse);
    if (viewer.typeOf(viewer.memberAt(address)) !== "text/html") viewer.attach(window); // a page does so itself
    if (isSearch(address)) return;
    addEventListener("scroll", savePlaceSoon);
    addEventListener("DOMContentLoaded", () => {
      if (state?.scroll) {
        restoreScroll(state);
        addEventListener("load", () => restoreScroll(state)); // pictures may have made the page longer
      } else viewer.showFragment(window, fragmentOf(address));
      isSettled = true;
      // Chromium parses style attributes in the mode, quirks or not, of the first page that had any.
      if (html.includes(' style="') && (firstMode ??= document.compatMode) !== document.compatMode) location.reload();
    });
  });
}

function restoreScroll({ scroll: [left, top] }) {
  scrollTo({ left, top, behavior: "instant" });
}

const place = () => ({ scroll: [scrollX, scrollY], frames: viewer.followedInFrames() });

function savePlace() {
  clearTimeout(saving);
  if (isSettled) history.replaceState(place(), "");
}

function savePlaceSoon() {
  clearTimeout(saving);
  saving = setTimeout(savePlace, SAVE_DELAY);
}

// Also called when an anchor is followed. That entry has no state yet, and the browser scrolls there itself.
function onTraverse({ state }) {
  clearTimeout(saving);
  if (withoutFragment(location.href) !== shown || isSearch(shown)) show(location.href);
  else if (state?.scroll) {
    restoreScroll(state);
    viewer.restoreFrames(state.frames);
  }
}

function go(address) {
  savePlace();
  if (withoutFragment(address) === shown && fragmentOf(address) && !isSearch(address)) return location.assign(address);
  try {
    history.pushState(null, "", withoutFragment(address));
  } catch {
    return location.assign(address); // only the web and file:// let a script change the query
  }
  return show(address);
}

function goInFrame(frame, address) {
  savePlace();
  viewer.followInFrame(frame, address);
  history.pushState(place(), "");
}

addEventListener("DOMContentLoaded", async () => {
  history.scrollRestoration = "manual"; // the browser would try before the page is there
  try {
    await viewer.openArchive();
  } catch (error) {
    return viewer.writePage(window, viewer.errorPage(error.message));
  }
  return show(location.href);
});

Object.assign(viewer, { go, goInFrame, savePlace });
