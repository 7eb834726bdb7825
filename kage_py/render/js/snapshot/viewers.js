// A PDF viewer draws only the pages in view, and its buttons need scripts. It gets a link to its file.

const VIEWER_LINKED = "a PDF viewer got a link to its file; --verbatim leaves it alone";
const SMALLEST_PAGE = 100; // pixels wide
const BUTTON = "all:initial;margin:8px;padding:8px 14px;border-radius:4px;background:#222;color:#fff;font:14px sans-serif;cursor:pointer;pointer-events:auto";

let bar;

function linkTo(url, label) {
  const link = Object.assign(document.createElement("a"), { href: url, target: "_top", textContent: label });
  link.setAttribute("data-kage-shown", "");
  link.style.cssText = BUTTON;
  return link;
}

kage.linkViewedFiles = () => {
  const files = kage.fetched.pdfs();
  const page = files.length && !bar?.isConnected && kage.select("canvas").find((each) => each.clientWidth >= SMALLEST_PAGE);
  if (!page) return;
  const nameOf = (url) => URL.parse(url).pathname.split("/").pop();
  bar = document.createElement("div");
  bar.style.cssText = "all:initial;position:absolute;z-index:1000;display:flex;flex-wrap:wrap;pointer-events:none";
  bar.append(...files.map((url) => linkTo(url, files.length > 1 ? `Open ${nameOf(url)}` : "Open the whole PDF")));
  page.before(bar);
  kage.reportChange(VIEWER_LINKED, files.map(nameOf).join(" "));
};
