// The SQL editor. Values reach the page only as text nodes, and a nested one is drawn when it is opened.
"use strict";
{
  const [form, result, status, cancel, parameters, columns] = ["editor", "result", "status", "cancel", "parameters", "columns"]
    .map((id) => document.getElementById(id));
  const query = form.elements.query;
  const NUMERIC = /^(tinyint|smallint|int|bigint|float|double|decimal)\b/;
  const PREVIEW = 48; // characters
  const LONG_TEXT = 200;
  let running;

  function element(tag, properties, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  }

  function preview(value) {
    if (value === null || typeof value === "string") return value ?? "null";
    if (Array.isArray(value)) return `[${value.slice(0, 12).map(preview).join(", ")}${value.length > 12 ? ", …" : ""}]`;
    return `{${Object.entries(value).slice(0, 12).map(([key, item]) => `${key}: ${preview(item)}`).join(", ")}}`;
  }

  function shown(value) {
    if (value === null) return element("span", { className: "null" }, "null");
    const isText = typeof value === "string";
    const text = preview(value);
    if (isText ? text.length <= LONG_TEXT : text.length === 2) return text;
    const details = element("details", {}, element("summary", {}, text.length > PREVIEW ? `${text.slice(0, PREVIEW)}…` : text));
    details.addEventListener("toggle", () => details.append(isText ? element("p", {}, value) : parts(value)), { once: true });
    return details;
  }

  function parts(value) {
    const list = element("dl");
    for (const [key, item] of Object.entries(value)) list.append(element("dt", {}, key), element("dd", {}, shown(item)));
    return list;
  }

  function draw(reply) {
    const aligned = reply.columns.map(({ type }) => ({ className: NUMERIC.test(type) ? "num" : "" }));
    const headings = reply.columns.map(({ name, type }, index) =>
      element("th", aligned[index], name, element("small", { title: type }, type.replace(/<.*/s, ""))));
    const rows = reply.rows.map((row) => element("tr", {}, ...row.map((value, index) => element("td", aligned[index], shown(value)))));
    const table = element("table", {}, element("thead", {}, element("tr", {}, ...headings)), element("tbody", {}, ...rows));
    result.replaceChildren(element("div", { className: "scroll grid", tabIndex: 0, role: "region", ariaLabel: "Rows" }, table));
    columns.replaceChildren(...reply.columns.map(({ name }) => element("input", { type: "hidden", name: "columns", value: name })));
    const count = `${rows.length.toLocaleString("en")} ${rows.length === 1 ? "row" : "rows"}`;
    const rest = reply.is_cut ? ". Download the CSV for the rest." : "";
    status.textContent = `${reply.is_cut ? "The first " : ""}${count} in ${reply.seconds.toFixed(2)} s${rest}`;
  }

  async function save(reply) {
    const link = element("a", { href: URL.createObjectURL(await reply.blob()), download: "result.csv" });
    link.click();
    URL.revokeObjectURL(link.href);
    status.textContent = "Downloaded.";
  }

  async function send(address, take) {
    running?.abort();
    const request = (running = new AbortController());
    [status.textContent, result.ariaBusy, cancel.hidden] = ["Running…", "true", false];
    try {
      const body = new URLSearchParams({ query: query.value, parameters: form.elements.parameters.value });
      await take(await limno.fetch(address, { method: "POST", body, signal: request.signal }));
    } catch (error) {
      if (request !== running) return;
      status.textContent = request.signal.aborted ? "Cancelled." : "";
      const notice = element("p", { className: "notice bad", role: "alert" }, error.message);
      if (!request.signal.aborted) result.replaceChildren(element("div", { className: "body" }, notice));
    }
    [result.ariaBusy, cancel.hidden] = [null, true];
  }

  const run = () => send("/sql/run", async (reply) => draw(await reply.json()));
  limno.on("click", "#run", run);
  limno.on("click", "#download", () => send("/sql/csv", save));
  limno.on("click", "#cancel", () => running.abort());
  limno.on("keydown", "#editor", (_, event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    run();
  });

  // What was typed survives a look at another page.
  const offerParameters = () => (parameters.hidden &&= !/(^|[\s(=<>,]):[a-z_`]/i.test(query.value));
  query.value ||= sessionStorage.getItem("query") ?? "";
  offerParameters();
  query.addEventListener("input", () => {
    sessionStorage.setItem("query", query.value);
    offerParameters();
  });
}
