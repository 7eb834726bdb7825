// A site's scripts may prefetch dozens of files for each page. The crawler sends none of those requests, but refusing
// one costs as much as answering it. So such a link gets another `rel`, and is told that it has loaded.
// One that is not yet in the document by then gets its `rel` back.

const { prototype } = HTMLLinkElement;

function disarm(link, rel) {
  if (rel !== "prefetch") return rel;
  kage.real.postTask(() => (link.isConnected ? link.dispatchEvent(new Event("load")) : link.relList.replace("kage-prefetch", rel)));
  return "kage-prefetch";
}

const descriptor = Object.getOwnPropertyDescriptor(prototype, "rel");
kage.before(descriptor, "set", (link, [rel]) => [disarm(link, rel)]);
Object.defineProperty(prototype, "rel", descriptor);
kage.before(prototype, "setAttribute", (link, [name, rel]) => (name === "rel" ? [name, disarm(link, rel)] : undefined));
