// Interception cannot see the `cache` and `mode` options of fetch(), so a header says them. It causes no CORS preflight.

const { Request } = window;

kage.before(window, "fetch", (_self, [input, init]) => {
  const option = (name) => init?.[name] ?? input?.[name];
  const isFresh = ["no-store", "no-cache", "reload"].includes(option("cache")) && /^get$/i.test(option("method") ?? "get");
  const words = [...(isFresh ? ["fresh"] : []), ...["no-cors", "same-origin"].filter((mode) => mode === option("mode"))];
  if (!words.length) return undefined;
  try {
    const request = new Request(input, init);
    for (const word of words) request.headers.append("Content-Language", `x-kage-${word}`);
    return [request];
  } catch {
    return undefined; // fetch() rejects it in its own way
  }
});
