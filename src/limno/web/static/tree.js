// The catalog's tree: branches load when first opened, and typing filters every table.
"use strict";
{
  const tree = document.querySelector(".tree");
  const [branches, matches] = tree.querySelectorAll(":scope > ul");

  function setOpen(button, isOpen) {
    const inside = button.closest("li").querySelector("ul");
    button.ariaExpanded = isOpen;
    inside.hidden = !isOpen;
    if (isOpen && !inside.children.length) limno.load(inside, button.dataset.branch);
  }
  limno.on("click", "[data-branch]", (button) => setOpen(button, button.ariaExpanded !== "true"));

  let search, pause;
  limno.on("input", ".tree input", ({ value }) => {
    search?.abort();
    clearTimeout(pause);
    search = new AbortController();
    branches.hidden = Boolean(value.trim());
    matches.hidden = !branches.hidden;
    const load = () => limno.load(matches, `/tree?q=${encodeURIComponent(value)}`, { signal: search.signal });
    if (branches.hidden) pause = setTimeout(load, 120);
  });

  limno.on("keydown", ".tree :is(a, input)", (element, event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const button = element.closest(".node")?.querySelector("button");
    if (step) {
      const stops = [...tree.querySelectorAll("input, a")].filter((stop) => stop.offsetParent);
      stops[stops.indexOf(element) + step]?.focus();
    } else if (button && ["ArrowLeft", "ArrowRight"].includes(event.key)) {
      setOpen(button, event.key === "ArrowRight");
    } else {
      return;
    }
    event.preventDefault();
  });

  const selected = tree.querySelector("[aria-current]");
  if (selected?.offsetTop > tree.clientHeight - 40) tree.scrollTop = selected.offsetTop - tree.clientHeight / 2;
}
