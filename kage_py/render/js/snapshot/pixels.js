// Content that is in the browser's memory and at no address: canvases, blobs and streamed video.

const LARGEST_BLOB = 50e6;
const blobs = new Map();
const stills = new WeakMap();

// Holding the blob keeps it readable after the page revokes its URL.
kage.after(URL, "createObjectURL", (_self, [object], url) => object instanceof Blob && blobs.set(url, object));

// WebGL clears its buffer after each frame unless told not to.
for (const owner of [HTMLCanvasElement.prototype, OffscreenCanvas.prototype]) {
  kage.before(owner, "getContext", (_canvas, [type, settings]) => {
    if (!String(type).includes("webgl")) return undefined;
    kage.clock.slowFrames();
    return [type, { ...settings, preserveDrawingBuffer: true }];
  });
}

function draw(video) {
  const canvas = Object.assign(document.createElement("canvas"), { width: video.videoWidth, height: video.videoHeight });
  canvas.getContext("2d").drawImage(video, 0, 0);
  return canvas;
}

async function base64(blob) {
  const bytes = new Uint8Array(await blob.arrayBuffer());
  let text = "";
  for (let at = 0; at < bytes.length; at += 0x8000) text += String.fromCharCode(...bytes.subarray(at, at + 0x8000));
  return btoa(text);
}

kage.pixels = {
  unreadable: [], // tainted by another origin: the crawler takes a screenshot and calls `setStill`

  setStill: (element, url) => stills.set(element, url),

  isStreamed: (media) => Boolean(media.srcObject) || (media.currentSrc.startsWith("blob:") && !blobs.has(media.currentSrc)),

  // The URL of a picture of a canvas or of a video's current frame, if it shows anything.
  still(element) {
    if (stills.has(element)) return stills.get(element);
    try {
      const data = (element.localName === "video" ? draw(element) : element).toDataURL().split(",")[1];
      return data ? kage.make({ mime: "image/png", data }) : undefined;
    } catch {
      if (element.checkVisibility() && element.clientWidth) this.unreadable.push(element);
      return undefined;
    }
  },

  withBlobsMade: (text) =>
    text.replace(/blob:[\w:/.[\]-]+\/[\da-f-]{36}/g, (url) => {
      const blob = blobs.get(url);
      if (blob?.size > LARGEST_BLOB) kage.warnings.add("saved without a blob: resource that is too large");
      return blob?.size <= LARGEST_BLOB ? kage.make({ mime: blob.type.split(";")[0], blob, base: kage.base() }) : url;
    }),

  async portable({ blob, ...resource }) {
    if (blob) return { ...resource, data: kage.canWait() ? await base64(blob) : "" };
    return resource.text ? { ...resource, text: resource.text.toWellFormed() } : resource;
  },
};
