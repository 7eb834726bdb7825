// Stylesheets as they are now: rules that scripts inserted, edited or adopted are in no element's text.

const firstSeen = new WeakMap(); // a sheet that a script has looked into, and its rules at that moment
const sources = new WeakMap(); // the text that scripts gave a sheet, where it uses var()
const enabled = new WeakSet();
const { replaceSync, insertRule } = CSSStyleSheet.prototype;

const textOf = (sheet) => [...rulesOf(sheet)].map((rule) => rule.cssText).join("\n");

function noticeAccess(sheet) {
  if (firstSeen.has(sheet)) return;
  try {
    firstSeen.set(sheet, textOf(sheet));
  } catch {
    // A sheet of another origin can be neither read nor edited.
  }
}

function noticeSource(sheet, text) {
  if (!sheet || !String(text).includes("var(")) return;
  if (!sources.has(sheet)) sources.set(sheet, []);
  sources.get(sheet).push(String(text));
}

const rulesOf = kage.onAccess(CSSStyleSheet.prototype, "cssRules", "get", noticeAccess);
kage.onAccess(CSSStyleSheet.prototype, "rules", "get", noticeAccess);
kage.onAccess(HTMLLinkElement.prototype, "disabled", "set", (link, off) => off || enabled.add(link));
for (const name of ["insertRule", "deleteRule", "addRule", "removeRule", "replace", "replaceSync"]) {
  kage.before(CSSStyleSheet.prototype, name, (sheet, [text, block]) => {
    kage.sheets.edits++;
    noticeAccess(sheet);
    noticeSource(sheet, name === "addRule" ? `${text}{${block}}` : text);
  });
}
kage.before(CSSGroupingRule.prototype, "insertRule", (rule, [text]) => noticeSource(rule.parentStyleSheet, text));

const importsOf = (sheet) => [...rulesOf(sheet)].flatMap((rule) => rule.styleSheet ?? []);
const isEdited = (sheet) => firstSeen.has(sheet) && (firstSeen.get(sheet) !== textOf(sheet) || importsOf(sheet).some(isEdited));

// A shorthand with var() that is partly overridden reads back as longhands with no value.
const EMPTY_LONGHAND = /(?<![\w-])((?!--)[\w-]+): (?: ?!important)?;/g;
const isLossy = (text) => text.search(EMPTY_LONGHAND) >= 0;

function* topLevelRules(text) {
  let start = 0;
  let depth = 0;
  for (const { 0: token, index } of text.matchAll(/\/\*.*?\*\/|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\\.|[{};]/gs)) {
    if (token === "{") depth++;
    else if (token === "}" ? --depth === 0 : token === ";" && depth === 0) {
      yield text.slice(start, index + 1);
      start = index + 1;
    }
  }
}

// Maps each lossy cssText to the source texts that produce it, in order.
function indexOriginals(texts, index = new Map()) {
  const scratch = new CSSStyleSheet();
  for (const source of texts.flatMap((text) => [...topLevelRules(text)]).filter((text) => text.includes("var("))) {
    replaceSync.call(scratch, "");
    try {
      insertRule.call(scratch, source);
    } catch {
      continue;
    }
    const { cssText, cssRules } = rulesOf(scratch)[0];
    if (!isLossy(cssText)) continue;
    index.set(cssText, [...(index.get(cssText) ?? []), source]);
    if (cssRules?.length) indexOriginals([source.slice(source.indexOf("{") + 1, -1)], index);
  }
  return index;
}

// With no original text to go back to, the values that the browser computed are the next best.
kage.fillLonghands = (text, element) =>
  text.replace(EMPTY_LONGHAND, (empty, name) => empty.replace(": ", `: ${getComputedStyle(element).getPropertyValue(name)}`));

function losslessText(rule, originals, root) {
  const text = rule.cssText;
  if (!isLossy(text)) return text;
  const known = originals.get(text);
  if (known) return known.length > 1 ? known.shift() : known[0];
  if (rule instanceof CSSStyleRule) {
    const element = root.querySelector(rule.selectorText);
    return element ? kage.fillLonghands(text, element) : text;
  }
  const inner = [...(rule.cssRules ?? [])].map((each) => losslessText(each, originals, root));
  return inner.length ? `${text.slice(0, text.indexOf("{"))}{${inner.join("\n")}}` : text;
}

const downloaded = new WeakMap();

function currentText(sheet, root) {
  const rules = [...rulesOf(sheet)];
  const written = [downloaded.get(sheet) ?? sheet.ownerNode?.textContent ?? "", ...(sources.get(sheet) ?? [])];
  const originals = isLossy(textOf(sheet)) ? indexOriginals(written) : new Map();
  const ruleText = (rule) =>
    rule.styleSheet && isEdited(rule.styleSheet)
      ? rule.cssText.replace(/url\(".*?"\)/, `url("${asFile(currentText(rule.styleSheet, root), rule.styleSheet.href)}")`)
      : losslessText(rule, originals, root);
  return rules.map(ruleText).join("\n");
}

// A sheet without references needs no base, and then pages can share the file.
const asFile = (text, base) => kage.make({ mime: "text/css", text, base: /url\(|@import|image-set/i.test(text) ? base : "" });

// We append <link>s for adopted sheets, so :last-child and :only-child are rewritten to ignore them.
const LAST = ":nth-last-child(1 of :where(:not(link)))";
const pastLinks = (css) => css.replaceAll(/(?<!\\):(last|only)-child/g, (_, which) => (which === "only" ? `:where(:first-child)${LAST}` : LAST));

kage.sheets = {
  edits: 0, // how often scripts have added or removed rules

  async prepare(roots) {
    for (const sheet of roots.flatMap((root) => [...root.styleSheets])) {
      if (!sheet.href || !isEdited(sheet) || !isLossy(textOf(sheet)) || !kage.canWait()) continue;
      downloaded.set(sheet, await kage.real.fetch(sheet.href).then((answer) => answer.text(), () => ""));
    }
  },

  // Brings the attributes of a <style> or <link> up to date, and returns the text that a <style> should have.
  describe(element, attributes) {
    const { sheet } = element;
    if (!sheet) return element.textContent;
    if (sheet.disabled) attributes.set("media", "not all");
    else if (sheet.media.mediaText) attributes.set("media", sheet.media.mediaText);
    if (enabled.has(element) && !sheet.disabled) {
      attributes.set("rel", "stylesheet");
      attributes.delete("title");
    }
    if (!isEdited(sheet)) return element.textContent;
    const text = currentText(sheet, element.getRootNode());
    if (element.localName === "link") attributes.set("href", asFile(text, sheet.href));
    return text;
  },

  // One file for each adopted sheet, however many trees adopt it. `files` remembers them.
  adopted(root, files) {
    return root.adoptedStyleSheets
      .filter((sheet) => !sheet.disabled)
      .map((sheet) => {
        if (!files.has(sheet)) files.set(sheet, asFile(pastLinks(currentText(sheet, root)), kage.base()));
        return kage.startTag("link", [["rel", "stylesheet"], ["href", files.get(sheet)], ["media", sheet.media.mediaText || "all"]]);
      })
      .join("");
  },
};
