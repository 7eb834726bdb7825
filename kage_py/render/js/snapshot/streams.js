// Finds the address of what a script plays. The crawler saves an HLS or DASH manifest that is a `src` as one file.

const UNKNOWN_STREAM = "a player that a script feeds could not be saved; it links to the live page";
const MEDIA_ADDRESS = /[^\s"'<>()[\]{}]+\.(?:m3u8|mpd|mp4|m4[av]|webm|og[agv]|mp3|wav|flac|opus)(?:\?[^\s"'<>]*)?(?![\w./-])/gi;
const WRAPPERS = 3;
const TOLERANCE = 1.5; // seconds by which a player's duration may differ from its manifest's

const attachments = new Map(); // the URL of each MediaSource, with its place in the order of their creation
kage.after(URL, "createObjectURL", (_self, [object], url) => object instanceof Blob || attachments.set(url, attachments.size));

const isMaster = ({ text }) => text.includes("#EXT-X-STREAM-INF");

// Whether a master playlist lists the other. Players may add a token to the address.
function lists(master, other) {
  if (!isMaster(master) || isMaster(other)) return false;
  const addresses = [...master.text.matchAll(/URI="([^"]+)"|^([^#\s].*)/gm)];
  return addresses.some(([, quoted, line]) => other.url.startsWith(URL.parse(quoted ?? line, master.url)?.href));
}

// Infinity for a live stream, and NaN if it is not known.
function secondsOf(manifest, all) {
  const { text } = all.find((other) => lists(manifest, other)) ?? manifest;
  if (text.includes("#EXTINF")) {
    if (!/#EXT-X-(?:ENDLIST|PLAYLIST-TYPE:VOD)/.test(text)) return Infinity;
    return [...text.matchAll(/#EXTINF:([\d.]+)/g)].reduce((sum, [, seconds]) => sum + Number(seconds), 0);
  }
  if (/\stype=["']dynamic/.test(text)) return Infinity;
  const parts = /mediaPresentationDuration=["']P[^T]*T(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?/.exec(text);
  return parts ? parts.slice(1).reduce((sum, part) => sum * 60 + Number(part ?? 0), 0) : NaN;
}

// The manifests that players were given, in order. A live one is fetched again and again, and counts once.
function givenManifests() {
  const all = kage.fetched.manifests();
  const given = all.filter((each) => !all.some((master) => lists(master, each))).map((each) => ({ url: each.url, seconds: secondsOf(each, all) }));
  return given.filter((each, at) => each.seconds !== Infinity || at === given.findIndex(({ url }) => url === each.url));
}

// The addresses of media in the attributes of the element, of its sources, and of what holds it and no other.
function namedSources(media) {
  const wrappers = kage.ancestry(media).slice(1, WRAPPERS + 1).filter((each) => each.querySelectorAll("video,audio").length <= 1);
  const values = [media, ...media.querySelectorAll("source"), ...wrappers].flatMap((element) =>
    [...element.attributes].filter(({ name }) => name === "src" || name.startsWith("data-")).map(({ value }) => value.replaceAll("\\/", "/")),
  );
  const addresses = values.flatMap((value) => (value.length < 5000 && value.match(MEDIA_ADDRESS)) || []);
  return addresses.map((address) => URL.parse(address, document.baseURI)?.href).filter((url) => /^https?:/.test(url));
}

const hasSource = (media) => media.currentSrc || media.srcObject || media.getAttribute("src") || media.querySelector("source[src]");

// Nothing ties a manifest to its player. The markup decides, then the duration, and then the order of their starts.
function pairPlayers() {
  const given = givenManifests();
  const free = new Set(given);
  const players = kage.select("video,audio").filter((media) => attachments.has(media.currentSrc));
  players.sort((a, b) => attachments.get(a.currentSrc) - attachments.get(b.currentSrc));
  const isNamed = (media, { url }) => namedSources(media).includes(url);
  const lastsAsLong = (media, { seconds }) => Math.abs(media.duration - seconds) < TOLERANCE;
  const mayFit = (media, { seconds }) => !(Math.abs(media.duration - seconds) > Math.max(TOLERANCE, seconds / 10));
  const pairs = new Map();
  for (const [fits, among] of [[isNamed, given], [lastsAsLong, free], [lastsAsLong, given], [mayFit, free]]) {
    for (const media of players.filter((each) => !pairs.has(each))) {
      const manifest = [...among].find((each) => fits(media, each));
      if (manifest) pairs.set(media, manifest.url);
      free.delete(manifest);
    }
  }
  return pairs;
}

let pairs = null; // for the snapshot that is being written

kage.streams = {
  // For an element that a script feeds, or has yet to give a source.
  sourceOf(media) {
    if (media.srcObject || (hasSource(media) && !kage.pixels.isStreamed(media))) return undefined;
    if (!pairs) Promise.resolve().then(() => (pairs = null));
    pairs ??= pairPlayers();
    return pairs.get(media) ?? namedSources(media)[0];
  },

  hasAnySource: (media) => Boolean(hasSource(media) || kage.streams.sourceOf(media)),

  describe(media, attributes) {
    const source = document.querySelector("script") && kage.streams.sourceOf(media);
    if (source) attributes.set("src", source);
    if (!kage.pixels.isStreamed(media)) return;
    const isMissed = !source && !media.srcObject && (media.localName === "audio" || media.checkVisibility());
    if (source || isMissed) attributes.set("data-kage-stream", "");
    if (source) return; // a picture of its current frame would differ from run to run
    kage.hasStreamedMedia = true;
    attributes.delete("src");
    if (isMissed && !(window !== top && kage.embeds.isPlayer())) kage.warnings.add(UNKNOWN_STREAM);
    const picture = media.localName === "video" && !media.poster && kage.pixels.still(media);
    if (picture) attributes.set("poster", picture);
  },
};
