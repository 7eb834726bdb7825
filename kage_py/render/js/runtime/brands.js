// Hides "HeadlessChrome" from navigator.userAgentData, so that scripts see the same brands as the server.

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
