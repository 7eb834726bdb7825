// Finds pictures that wait for a lazy loader, and tracking pixels, by what the browser actually shows.

const SAMPLE = 256; // pixels a side
const LARGEST_STAND_IN = 64;
const clear = new Map();

function deferred({ dataset: { src, lazySrc, original, lazy, srcset, lazySrcset } }) {
  return Object.entries({ src: src || lazySrc || original || lazy, srcset: srcset || lazySrcset }).filter(([, value]) => value);
}

const partsOf = (image) => [...(image.parentElement?.localName === "picture" ? image.parentElement.querySelectorAll("source") : []), image];
const defers = (image) => partsOf(image).some((part) => deferred(part).some(([name, value]) => value !== part.getAttribute(name)));
const images = () => [...document.querySelectorAll("img")]; // an element's name can hide document.images
const isDot = (image) => image.complete && image.naturalWidth <= 1 && image.naturalHeight <= 1;

function isClear(image) {
  try {
    const pen = Object.assign(new OffscreenCanvas(SAMPLE, SAMPLE).getContext("2d"), { imageSmoothingQuality: "high" });
    pen.drawImage(image, 0, 0, SAMPLE, SAMPLE);
    return !new Uint32Array(pen.getImageData(0, 0, SAMPLE, SAMPLE).data.buffer).some(Boolean);
  } catch {
    return false; // a picture of another origin cannot be read
  }
}

function showsNothing(image) {
  if (isDot(image) || !(image.currentSrc || image.getAttribute("src") || image.srcset)) return true;
  if (image.complete && !clear.has(image.currentSrc)) clear.set(image.currentSrc, isClear(image));
  return image.complete && clear.get(image.currentSrc);
}

function isInColumn(image) {
  const { left, right } = image.getBoundingClientRect();
  return image.checkVisibility() && right > 0 && left < innerWidth;
}

// A loader that left a picture alone while it was in view does not mean to replace it.
const wasInView = (image) => isInColumn(image) && (kage.hasScrolled || kage.isInView(image));

function seemsStandIn(image) {
  const isShared = (other) => other.src === image.src && String(deferred(other)) !== String(deferred(image));
  const isSmall = image.complete && image.naturalWidth <= LARGEST_STAND_IN;
  return isSmall || image.matches(":is(.lazy,.lazyload):not([class*=loaded])") || images().some(isShared);
}

// Only the page's loader knows whether what shows is a preview, or how to fill in "mug_{width}.png".
const needsItsLoader = (image) => !showsNothing(image) || deferred(image).some(([, value]) => value.includes("{"));

const isWaiting = (image) => showsNothing(image) || (!kage.options.verbatim && !wasInView(image) && seemsStandIn(image));

// The attributes must also declare it a pixel, or the page would come out differently when saved without the browser.
function isTracker(image) {
  const isDeclared = ["width", "height"].every((name) => /^[01]$/.test(image.getAttribute(name))) && image.getAttribute("src")?.includes("?");
  return isDeclared && !image.alt && isDot(image) && image.clientWidth <= 1 && image.clientHeight <= 1;
}

kage.pictures = {
  waitingForScroll: () => images().filter((image) => defers(image) && isInColumn(image) && !kage.isInView(image) && needsItsLoader(image)),

  // Marks whether a picture still waits for its loader. The crawler then puts the real one in place.
  describe(element, attributes) {
    const image = element.localName === "img" ? element : element.parentElement?.querySelector(":scope:is(picture) > img");
    if (!(image instanceof HTMLImageElement)) return;
    if (defers(image)) {
      const waits = isWaiting(image);
      attributes.set("data-kage-waiting", String(waits));
      if (waits && !showsNothing(image)) kage.reportChange("a picture out of sight gave way to its data-src; --verbatim keeps it", image.alt);
    } else if (element === image && !kage.options.verbatim && isTracker(image)) {
      attributes.delete("src");
      kage.reportChange("a tracking pixel was left out; --verbatim keeps it", URL.parse(image.src)?.host);
    }
  },

  // Loads a waiting picture in the live page, for a screenshot. Returns whether it was waiting.
  wake(image) {
    if (!defers(image) || !isWaiting(image)) return false;
    for (const part of partsOf(image)) for (const [name, value] of deferred(part)) part.setAttribute(name, value);
    image.classList.replace("lazyload", "lazyloaded");
    return true;
  },
};
