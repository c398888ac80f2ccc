// A cell of a heat map leads where its row's label does, and to its own window.
document.addEventListener("chartclick", ({ target, detail: point }) => {
  const row = point.yaxis.d2c(point.y);
  const link = target.closest(".heat")?.querySelector(`li:nth-child(${row + 1}) a`);
  if (!link) return;
  if (link.getAttribute("href").startsWith("#")) return link.click();
  const address = new URL(link.href);
  address.searchParams.set("window", point.x);
  location.assign(address);
});
