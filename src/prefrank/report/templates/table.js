"use strict";
// Rows past the first page wait in a <template>, where the browser does not lay them out.
for (const section of document.querySelectorAll("[data-page]")) {
  const page = Number(section.dataset.page);
  const body = section.querySelector("tbody");
  const waiting = section.querySelector("template");
  const search = section.querySelector("input");
  const more = section.querySelector(".more");
  const headers = [...section.querySelectorAll("thead th")];
  const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
  const rows = [...body.rows, ...waiting.content.children].map((element, position) => (
    { element, position, name: plain(element.querySelector("th").textContent) }
  ));
  const collator = new Intl.Collator(undefined, { numeric: true });
  let limit = page;

  const show = () => {
    const words = plain(search.value).split(/\s+/);
    const found = rows.filter((row) => words.every((word) => row.name.includes(word)));
    const shown = found.slice(0, limit);
    body.replaceChildren(...shown.map((row) => row.element));
    more.hidden = shown.length === found.length;
    section.querySelector("output").textContent = found.length
      ? `Showing ${shown.length.toLocaleString("en")} of ${found.length.toLocaleString("en")}`
      : "Nothing matches";
  };

  const sortBy = (header) => {
    const kind = header.dataset.sort;
    const column = headers.indexOf(header);
    const before = header.getAttribute("aria-sort");
    const rising = before ? before === "descending" : kind !== "high";
    const sign = rising ? 1 : -1;
    for (const other of headers) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", rising ? "ascending" : "descending");
    for (const row of rows) {
      const text = row.element.cells[column].textContent;
      row.key = kind === "text" ? text : parseFloat(text.replaceAll(",", ""));
    }
    // Empty cells go last either way, and numbers that round alike follow the unrounded order of the rows.
    rows.sort(kind === "text"
      ? (a, b) => sign * collator.compare(a.key, b.key)
      : (a, b) => Number.isNaN(a.key) - Number.isNaN(b.key) || sign * (a.key - b.key)
        || (kind === "high" ? -sign : sign) * (a.position - b.position));
    limit = page;
    show();
  };

  for (const header of headers) {
    header.querySelector("button")?.addEventListener("click", () => sortBy(header));
  }
  search.addEventListener("input", () => { limit = page; show(); });
  more.addEventListener("click", () => { limit += 2 * page; show(); });
  section.querySelector(".tools").hidden = false;
  show();
}
