// Draws each .chart from the figure inside it (see figures.py) once it nears the screen, in the page's theme.
(() => {
  "use strict";

  const UNUSED_STYLE_IDS = [/* ids */]; // of the map styles in plotly.js, filled in by assets.py
  const TEMPLATES = new Set(["hovertemplate", "texttemplate"]);
  const ENTITIES = { "&": "&amp;", "<": "&lt;", ">": "&gt;" };
  const TOOLTIP_LINE = /\S.{0,54}(?=\s|$)|\S{55}/g;
  const CONFIG = { displayModeBar: false, showTips: false, typesetMath: false, doubleClick: "reset" };
  const ownAddress = document.currentScript.src;
  const figures = new WeakMap();
  const drawn = new Set();

  // A strict content security policy refuses the <style> elements that plotly.js would add. It adds none whose id
  // is taken, and writes its rules to the sheet of the first of these instead.
  function standIn(id) {
    return document.head.appendChild(Object.assign(document.createElement("meta"), { id }));
  }
  standIn("plotly.js-style-global").sheet = document.adoptedStyleSheets[document.adoptedStyleSheets.push(new CSSStyleSheet()) - 1];
  UNUSED_STYLE_IDS.forEach(standIn);

  let loading;
  function library() {
    loading ??= window.Plotly || new Promise((onload, onerror) => {
      const src = ownAddress.replace("charts.js", "plotly.js");
      document.head.append(Object.assign(document.createElement("script"), { src, onload, onerror }));
    });
    return loading;
  }

  function computed(chart, colour) {
    chart.style.outlineColor = colour;
    return getComputedStyle(chart).outlineColor;
  }

  // plotly.js reads some HTML in any string, so each is escaped on its way there.
  function prepared(chart, value, key) {
    if (Array.isArray(value)) return value.map((item) => prepared(chart, item, key));
    if (value && typeof value === "object") {
      const entries = Object.entries(value).filter(([, item]) => item !== null);
      return Object.fromEntries(entries.map(([name, item]) => [name, prepared(chart, item, name)]));
    }
    if (typeof value !== "string" || TEMPLATES.has(key)) return value;
    if (/color(scale)?$/.test(key)) return computed(chart, value);
    const lines = key === "text" ? value.match(TOOLTIP_LINE) ?? [""] : [value];
    return lines.map((line) => line.replace(/[&<>]/g, (sign) => ENTITIES[sign])).join("<br>");
  }

  function themed(chart, layout) {
    const axis = {
      gridcolor: "var(--chart-grid)", linecolor: "var(--chart-grid)", zeroline: false, automargin: true,
      tickfont: { color: "var(--chart-muted)" }, spikecolor: "var(--chart-muted)", spikethickness: 1, ticks: "",
      fixedrange: matchMedia("(pointer: coarse)").matches, // so that a finger scrolls the page
    };
    return {
      font: { family: getComputedStyle(chart).fontFamily, size: 12, color: "var(--chart-text)" },
      paper_bgcolor: "transparent",
      plot_bgcolor: "transparent",
      margin: { l: 8, r: 12, t: 8, b: 24 },
      legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom", traceorder: "normal", font: { size: 11 } },
      hoverlabel: {
        bgcolor: "var(--chart-paper)", bordercolor: "var(--chart-muted)", font: { color: "var(--chart-text)" },
        align: "left", namelength: 40,
      },
      ...layout,
      width: chart.clientWidth,
      xaxis: { ...axis, showgrid: false, showline: true, ...layout.xaxis },
      yaxis: { ...axis, showspikes: false, fixedrange: true, nticks: 6, exponentformat: "B", separatethousands: true, hoverformat: ",.6~r", ...layout.yaxis },
    };
  }

  async function draw(chart) {
    await library();
    if (!chart.clientWidth) return;
    const { data, x, layout } = figures.get(chart);
    // A heat map with no gap would be drawn with a style attribute, which the policy also refuses.
    const traces = data.map((trace) => ({ ygap: 1, ...trace, x: trace.x ?? x }));
    await Plotly.react(chart, prepared(chart, traces), prepared(chart, themed(chart, layout)), CONFIG);
    if (drawn.has(chart)) return;
    drawn.add(chart);
    chart.classList.add("drawn");
    chart.on("plotly_click", ({ points }) => {
      chart.dispatchEvent(new CustomEvent("chartclick", { bubbles: true, detail: points[0] }));
    });
  }

  const near = new IntersectionObserver(
    (entries) => entries.filter((entry) => entry.isIntersecting).forEach(({ target }) => {
      near.unobserve(target);
      setTimeout(() => draw(target)); // a task each, so that the page answers in between
    }),
    { rootMargin: "400px" },
  );
  const resized = new ResizeObserver((entries) => entries.forEach(({ target }) => {
    if (target.clientWidth && target.clientWidth !== target.layout?.width) near.observe(target);
  }));

  function adopt() {
    for (const chart of document.querySelectorAll(".chart")) {
      if (figures.has(chart)) continue;
      figures.set(chart, JSON.parse(chart.firstElementChild.textContent));
      chart.style.height = `${figures.get(chart).layout.height}px`;
      resized.observe(chart);
    }
  }

  const repaint = () => drawn.forEach((chart) => near.observe(chart));
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", repaint);
  new MutationObserver(repaint).observe(document.documentElement, { attributes: true });
  addEventListener("DOMContentLoaded", adopt);
  addEventListener("newcharts", adopt);
  addEventListener("limno:loaded", adopt);
})();
