// Reads the members of the pack, and fills in the placeholders that members.py describes.

const NOTHING = "data:,";
const packUrl = location.href.replace(/[?#].*/s, "");
const blobUrls = new Map();
let holders, members, placeholder;

// Fails if the file was cut short. The elements are kept, since showing a page removes them from the document.
async function openArchive() {
  if (!document.getElementById("end")) throw new Error("This file is incomplete. Download or copy it again.");
  if (!window.DecompressionStream) throw new Error("This browser is too old to read this file. Use one from 2024 or later.");
  holders = document.querySelectorAll("script[data-member]");
  const index = JSON.parse(await (await unpack(document.querySelector("script[data-index]"))).text());
  members = new Map(Object.entries(index.members).map(([name, [at, type, hasPlaceholders]]) => [name, { at, type, hasPlaceholders }]));
  placeholder = new RegExp(`${index.marker}:(url|link|text):([^;]*);`, "g");
  viewer.home = index.home;
}

function fromBase64(text) {
  if (Uint8Array.fromBase64) return Uint8Array.fromBase64(text);
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let place = 0; place < bytes.length; place++) bytes[place] = binary.charCodeAt(place);
  return bytes;
}

async function unpack(holder) {
  const bytes = fromBase64(holder.textContent);
  if (!holder.hasAttribute("data-deflated")) return new Response(bytes);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate")));
}

// Adds to `contents` the member and all that it needs: as text if it is to be edited or inserted, or else as bytes.
// `isReady` says which members need not be read to give them a URL.
async function gather(name, asText, contents, isReady = hasBlobUrl) {
  const member = members.get(name);
  if (!member || (!asText && (await isReady(name))) || contents.has(name)) return;
  contents.set(name, undefined);
  const response = await unpack(holders[member.at]);
  contents.set(name, await (asText || member.hasPlaceholders ? response.text() : response.arrayBuffer()));
  if (!member.hasPlaceholders) return;
  const needs = [...contents.get(name).matchAll(placeholder)].filter(([, kind]) => kind !== "link");
  await Promise.all(needs.map(([, kind, other]) => gather(decodeURIComponent(other), kind === "text", contents, isReady)));
}

// `within` has the members that lead here, since a stylesheet or a frame may include itself.
function fill(name, contents, within = [], toUrl = blobUrl) {
  if (!members.get(name).hasPlaceholders) return contents.get(name);
  return contents.get(name).replace(placeholder, (_, kind, quoted) => {
    if (kind === "link") return `${packUrl.replaceAll("&", "&amp;")}?page=${quoted}`;
    const other = decodeURIComponent(quoted);
    if (!members.has(other) || within.includes(other)) return NOTHING;
    return (kind === "text" ? fill : toUrl)(other, contents, [...within, other], toUrl);
  });
}

function blobUrl(name, contents, within, toUrl) {
  if (!blobUrls.has(name)) {
    const blob = new Blob([fill(name, contents, within, toUrl)], { type: members.get(name).type });
    blobUrls.set(name, URL.createObjectURL(blob));
  }
  return blobUrls.get(name);
}

function dataUrl(name, contents, within) {
  const content = fill(name, contents, within, dataUrl);
  const bytes = typeof content === "string" ? new TextEncoder().encode(content) : new Uint8Array(content);
  const base64 = bytes.toBase64?.() ?? btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  return `data:${members.get(name).type};base64,${base64}`;
}

// From file://, a document at a blob: URL cannot load another such URL. So it is made here, with data: URLs inside.
async function hasBlobUrl(name) {
  const { type, hasPlaceholders } = members.get(name);
  if (hasPlaceholders && !type.startsWith("text/css") && !blobUrls.has(name)) {
    const contents = new Map();
    await gather(name, true, contents, () => false);
    blobUrl(name, contents, [name], dataUrl);
  }
  return blobUrls.has(name);
}

async function textOf(name) {
  const contents = new Map();
  await gather(name, true, contents);
  return fill(name, contents);
}

async function urlOf(name) {
  const contents = new Map();
  await gather(name, false, contents);
  return blobUrl(name, contents, [name]);
}

// Undefined if the pack has no such member.
const typeOf = (name) => members.get(name)?.type.split(";")[0];
const addressOf = (name) => `${packUrl}?page=${name.split("/").map(encodeURIComponent).join("/")}`;
const memberAt = (address) => new URL(address).searchParams.get("page") || viewer.home;
const isInside = (address) => address.startsWith(`${packUrl}?page=`);

Object.assign(viewer, { openArchive, textOf, urlOf, typeOf, addressOf, memberAt, isInside });
