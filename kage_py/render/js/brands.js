// A script sees the brands that the server is told, whichever build of Chromium shows the page.

const brands = (list) => list.filter(({ brand }) => brand !== "HeadlessChrome");
const { prototype } = window.NavigatorUAData ?? {};
if (prototype) {
  const real = kage.getter(window.NavigatorUAData, "brands");
  Object.defineProperty(prototype, "brands", {
    get() {
      return brands(real(this));
    },
  });
}
