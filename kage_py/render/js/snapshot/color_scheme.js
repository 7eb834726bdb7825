// A script that asks for the reader's colour scheme has chosen a theme, and cannot choose again in the copy.

let hasAsked = false;
kage.after(window, "matchMedia", (_self, [query]) => (hasAsked ||= /prefers-color-scheme/i.test(query)));

// The crawler then pins the styles of the mirror to that scheme. An embedded widget does not decide for the site.
kage.planColorScheme = (extra) => {
  if (!hasAsked || window !== top) return;
  extra(document.documentElement).set("data-kage-scheme", matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
};
