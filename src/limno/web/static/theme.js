// Runs before the first paint, so that a dark page never flashes white.
{
  const system = matchMedia("(prefers-color-scheme: dark)");
  const apply = () => {
    const chosen = localStorage.getItem("theme") ?? "auto";
    document.documentElement.dataset.theme = chosen === "auto" ? (system.matches ? "dark" : "light") : chosen;
    for (const input of document.querySelectorAll(".theme input")) input.checked = input.value === chosen;
  };
  apply();
  addEventListener("DOMContentLoaded", apply);
  system.addEventListener("change", apply);
  addEventListener("change", ({ target }) => {
    if (!target.matches(".theme input")) return;
    localStorage.setItem("theme", target.value);
    apply();
  });
}
