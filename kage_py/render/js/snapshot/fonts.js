// Fonts that scripts made have no @font-face rule, so we write one.

const DESCRIPTORS = {
  style: "font-style",
  weight: "font-weight",
  stretch: "font-stretch",
  unicodeRange: "unicode-range",
  featureSettings: "font-feature-settings",
  variationSettings: "font-variation-settings",
  display: "font-display",
  ascentOverride: "ascent-override",
  descentOverride: "descent-override",
  lineGapOverride: "line-gap-override",
  sizeAdjust: "size-adjust",
};
const sources = new WeakMap();

kage.afterNew("FontFace", (face, [, source]) => {
  sources.set(face, typeof source === "string" ? source : `url("${kage.make({ mime: "font/ttf", blob: new Blob([source]) })}")`);
});

kage.fontRules = () =>
  [...document.fonts]
    .filter((face) => sources.has(face))
    .map((face) => {
      const family = /^["']/.test(face.family) ? face.family : JSON.stringify(face.family);
      const descriptors = Object.entries(DESCRIPTORS).map(([key, name]) => (face[key] ? `${name}:${face[key]};` : ""));
      return `@font-face{font-family:${family};src:${sources.get(face)};${descriptors.join("")}}`;
    })
    .join("\n");
