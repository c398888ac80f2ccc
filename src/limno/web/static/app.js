// What every page shares. Markup asks for each behaviour with a data- attribute.
"use strict";

const limno = {
  /** Call `handle(element, event)` for an event on or inside anything that matches, now or later. */
  on(type, selector, handle) {
    const listener = (event) => {
      const element = event.target.closest?.(selector);
      if (element) handle(element, event);
    };
    document.addEventListener(type, listener, type === "toggle");
  },

  /** `fetch` as the signed-in user. A refusal throws, with the server's sentence as its message. */
  async fetch(address, options = {}) {
    const headers = { "X-CSRF-Token": document.querySelector("meta[name=csrf]").content, ...options.headers };
    const reply = await fetch(address, { ...options, headers }).catch((error) => {
      throw error.name === "AbortError" ? error : new Error("The server does not answer. Is it still running?");
    });
    if (!reply.ok) throw new Error(await reply.text());
    return reply;
  },

  /** Put a piece of HTML from the server inside an element, or else the reason why it did not come. */
  async load(element, address, options) {
    element.ariaBusy = "true";
    try {
      element.innerHTML = await (await limno.fetch(address, options)).text();
    } catch (error) {
      if (error.name === "AbortError") return;
      const notice = { className: "notice bad", role: "alert", textContent: error.message };
      element.replaceChildren(Object.assign(document.createElement("p"), notice));
    }
    element.ariaBusy = null;
    element.dispatchEvent(new Event("limno:loaded", { bubbles: true }));
  },
};

limno.on("click", "[data-back]", () => history.back());
limno.on("click", "[data-remove]", (button) => button.closest(button.dataset.remove).remove());
limno.on("change", "form[data-submit-on-change]", (form) => form.requestSubmit());

limno.on("click", "[data-copy]", async (button) => {
  const source = document.querySelector(button.dataset.copy);
  getSelection().selectAllChildren(source); // without HTTPS there is no clipboard, and this leaves one key to press
  if (!navigator.clipboard) return;
  await navigator.clipboard.writeText(source.textContent);
  button.textContent = "Copied";
});

limno.on("submit", "form[data-confirm]", (form, event) => {
  event.preventDefault();
  const dialog = document.getElementById("confirm");
  dialog.querySelector("p").textContent = form.dataset.confirm;
  dialog.querySelector(".danger").textContent = event.submitter.textContent;
  dialog.returnValue = "";
  dialog.onclose = () => dialog.returnValue && form.submit();
  dialog.showModal();
});

limno.on("mouseover", "time:not([data-local])", (time) => {
  time.dataset.local = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "long" });
  time.title += `\n${time.dataset.local}`;
});

limno.on("toggle", ".menu[open]", (menu) => {
  if (menu.lastElementChild.getBoundingClientRect().left < 0) menu.classList.add("left");
});
for (const type of ["click", "focusin"]) {
  document.addEventListener(type, ({ target }) => {
    for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(target);
  });
}

document.addEventListener("keydown", (event) => {
  const menu = document.querySelector(".menu[open]");
  if (event.key === "Escape" && menu) {
    menu.open = false;
    menu.querySelector("summary").focus();
  } else if (event.key === "/" && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    document.querySelector(".find input")?.focus();
  }
});

limno.on("change", ".pick", (pick) => {
  const chosen = [...pick.querySelectorAll(":checked")].map((box) => box.value);
  pick.querySelector("summary span").textContent = chosen.join(", ") || pick.dataset.blank;
});

// data-when="name=a b" shows a part of a form only while the field has one of those values.
function showWhatApplies() {
  for (const part of document.querySelectorAll("[data-when]")) {
    const [, name, values] = part.dataset.when.match(/(\w+)=(.*)/);
    part.hidden = !values.split(" ").includes(part.closest("form").elements[name].value);
  }
}
document.addEventListener("change", showWhatApplies);
addEventListener("pageshow", showWhatApplies);
showWhatApplies();

limno.on("click", "[data-add-row]", (button) => {
  const template = button.previousElementSibling;
  template.insertAdjacentHTML("beforebegin", template.innerHTML.replaceAll("ROW-KEY", Math.random().toString(36).slice(2)));
  template.previousElementSibling.querySelector("input:not([type=hidden])").focus();
});

// A second click while the first is under way would do the thing twice.
document.addEventListener("submit", (event) => {
  const { target: form } = event;
  if (form.method !== "post" || event.defaultPrevented) return;
  if (form.ariaBusy) event.preventDefault();
  form.ariaBusy = "true";
});
addEventListener("pageshow", () => document.querySelectorAll("form[aria-busy]").forEach((form) => (form.ariaBusy = null)));

for (const part of document.querySelectorAll("[data-load]")) limno.load(part, part.dataset.load);
document.addEventListener("limno:loaded", () => dispatchEvent(new Event("newcharts")));

// data-poll loads a part again for as long as something in it is unfinished.
document.querySelectorAll("[data-poll]").forEach(async (part) => {
  while (part.querySelector("[data-unfinished]")) {
    await new Promise((resume) => setTimeout(resume, 1000));
    const html = await limno.fetch(part.dataset.poll).then((reply) => reply.text(), () => null);
    if (html === null || part.querySelector("button:active")) continue;
    const focused = part.contains(document.activeElement) && document.activeElement.ariaLabel;
    part.innerHTML = html;
    if (focused) part.querySelector(`[aria-label="${CSS.escape(focused)}"]`)?.focus();
  }
  if ("thenReload" in part.dataset) location.reload();
});

const invalid = document.querySelector(".invalid, form .notice.bad, [data-show-first]");
for (let part = invalid; part; part = part.parentElement.closest("details")) part.open = true;
invalid?.scrollIntoView({ block: "center" });
invalid?.querySelector("input, select, textarea, summary")?.focus({ preventScroll: true });

setTimeout(() => document.querySelector(".toast")?.remove(), 10_000);
