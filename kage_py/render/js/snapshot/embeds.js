// Other sites' frames that are not saved as documents: trackers and players.

const LARGEST_DOT = 4;
const MOST_CAPTION = 500; // characters beside the video

const addressOf = (frame) => URL.parse(frame.src || frame.data || "")?.host;

// Trackers hide the frame itself and give it no size. One in a closed panel, or for another screen size, is content.
function isUnseen(frame) {
  if (frame.checkVisibility() && frame.clientWidth <= LARGEST_DOT && frame.clientHeight <= LARGEST_DOT) return true;
  const hidesItself = frame.hidden || frame.style.display === "none" || frame.style.visibility === "hidden";
  return hidesItself && !kage.isVisible(frame) && !(parseInt(frame.style.width || frame.width) > LARGEST_DOT);
}

kage.embeds = {
  // Whether this document is little more than a video that exists only while it is streamed, and cannot be saved.
  isPlayer: () =>
    kage.select("video").some((video) => kage.pixels.isStreamed(video) && !kage.streams.sourceOf(video) && kage.screenShare(video) > 0.5) &&
    kage.textOf(document.documentElement).length < MOST_CAPTION,

  // These two return whether the rule applies, and then report it.
  leaveOut(frame) {
    if (kage.ancestry(frame).some(kage.isDropped)) return true;
    if (kage.options.verbatim || !isUnseen(frame)) return false;
    kage.reportChange("another site's hidden frame was left out; --verbatim keeps it", addressOf(frame));
    return true;
  },

  photograph(frame) {
    if (kage.options.verbatim) return false;
    kage.reportChange("a player became a picture that links to it; --verbatim keeps its page", addressOf(frame));
    return true;
  },
};
