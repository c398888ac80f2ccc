// Shows one view of a report at a time, and follows the reader's theme.
(() => {
  "use strict";

  const dark = matchMedia("(prefers-color-scheme: dark)");
  (dark.onchange = () => (document.documentElement.dataset.theme = dark.matches ? "dark" : "light"))();

  function show(address) {
    const views = [...document.querySelectorAll("[data-view]")];
    const chosen = views.find((view) => `#${view.dataset.view}` === address) ?? views[0];
    for (const view of views) view.hidden = view !== chosen;
    for (const tab of document.querySelectorAll(".tabs a")) {
      tab.ariaCurrent = tab.getAttribute("href") === `#${chosen.dataset.tab}` ? "page" : null;
    }
    return chosen;
  }

  // In a notebook's frame, following such a link would load the notebook itself.
  document.addEventListener("click", (event) => {
    const address = event.target.closest("a[href^='#']")?.getAttribute("href");
    if (!address || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    if (window === window.top) location.hash = address;
    show(address).focus({ preventScroll: true });
    scrollTo(0, 0);
  });
  addEventListener("hashchange", () => show(location.hash));
  show(location.hash);
})();
