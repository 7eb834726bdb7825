// The pages that the viewer makes itself: for a file that is no page, and for an error.

const SHOWN_TYPES = /^(image\/(?!tiff)|audio\/|video\/|text\/(plain|html)$|application\/(json|xml|xhtml\+xml)$)/;
const STYLE = `:root{color-scheme:light dark}body{display:flex;flex-direction:column;height:100vh;margin:0;font:15px system-ui}
p{display:flex;flex-wrap:wrap;gap:4px 16px;margin:0;padding:10px 16px;overflow-wrap:anywhere}iframe{flex:1;border:0;border-top:1px solid #8886}`;

const escaped = (text) => text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);
const baseName = (name) => name.split("/").pop();

// Whether a browser shows such a file rather than saving it.
function canShow(name) {
  const type = viewer.typeOf(name);
  return SHOWN_TYPES.test(type) || (type === "application/pdf" && navigator.pdfViewerEnabled);
}

function notice(title, line, rest = "") {
  const home = viewer.home ? `<a href="${escaped(viewer.addressOf(viewer.home))}">Home</a>` : "";
  return `<!DOCTYPE html><meta name="viewport" content="width=device-width"><title>${escaped(title)}</title>
<style>${STYLE}</style><p>${line} ${home}</p>${rest}`;
}

const errorPage = (message) => notice("Cannot show this page", `<span role="alert">${escaped(message)}</span>`);

async function filePage(name, fragment) {
  const [url, title] = [await viewer.urlOf(name), escaped(baseName(name))];
  const frame = canShow(name) ? `<iframe title="${title}" src="${url}${escaped(fragment)}"></iframe>` : "";
  return notice(baseName(name), `<b>${title}</b> <a href="${url}" download="${title}">Download</a>`, frame);
}

// The HTML to show for a member.
async function pageFor(name, fragment) {
  const type = viewer.typeOf(name);
  if (!type) return errorPage(`This copy has no page “${name}”.`);
  try {
    return await (type === "text/html" ? viewer.textOf(name) : filePage(name, fragment));
  } catch {
    return errorPage(`This file is damaged, so “${name}” cannot be read. Download or copy it again.`);
  }
}

Object.assign(viewer, { baseName, canShow, errorPage, pageFor });
