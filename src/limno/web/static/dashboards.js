// A dashboard's filters and the buttons that arrange it.
"use strict";

// On a phone they would push what changed off the first screen.
if (matchMedia("(max-width: 760px)").matches) document.querySelector(".filtering[data-idle]")?.removeAttribute("open");

// A choice made with a pointer applies at once. Arrow keys pass through every option, so those wait for Enter or Apply.
let isByKeys = false;
limno.on("keydown", ".filters", (form, event) => {
  isByKeys = true;
  if (event.key === "Enter" && event.target.matches("select")) isByKeys = false;
});
limno.on("pointerdown", ".filters", () => (isByKeys = false));
limno.on("change", ".filters", (form) => isByKeys || form.requestSubmit());

document.querySelector(".filters")?.addEventListener("formdata", ({ formData }) => {
  for (const [name, value] of [...formData]) if (!value) formData.delete(name);
});

// The page loads again after each step of arranging, and the chart stays in view.
limno.on("click", ".arrange button[name]", (button) => sessionStorage.setItem("limno-arranged", JSON.stringify([button.value, button.name])));
const [arranged, step] = JSON.parse(sessionStorage.getItem("limno-arranged")) ?? [];
sessionStorage.removeItem("limno-arranged");
addEventListener("load", () => {
  const buttons = [...document.querySelectorAll(".arrange button:enabled")].filter(({ value }) => value === arranged);
  const button = buttons.find(({ name }) => name === step) ?? buttons.at(-1);
  button?.closest("details")?.setAttribute("open", "");
  button?.focus();
});
