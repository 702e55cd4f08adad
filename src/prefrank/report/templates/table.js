"use strict";

// Fit the axis to the rows in view: on the axis of a long board, the leaders' intervals are specks.
function fitAxis(table) {
  const axis = table.querySelector(".axis");
  const marks = [...table.querySelectorAll("td > i")];
  if (!marks.length) return;
  const ends = (name) => marks.map((mark) => Number(mark.style.getPropertyValue(name)));
  const [low, high] = [Math.min(...ends("--l")), Math.max(...ends("--h"))];
  const width = Math.max(high - low, 2);
  const from = (low + high - width) / 2;
  table.style.setProperty("--from", from);
  table.style.setProperty("--zoom", 100 / width);

  const unit = (axis.dataset.end - axis.dataset.start) / 100;
  const [start, length] = [Number(axis.dataset.start) + from * unit, width * unit];
  const power = 10 ** Math.floor(Math.log10(length / 5));
  const step = power * [1, 2, 5, 10].find((multiple) => power * multiple >= length / 5.01);
  axis.replaceChildren();
  for (let tick = 0; tick < 6; tick += 1) {
    const value = (Math.ceil(start / step) + tick) * step;
    if (value > start + length) break;
    const label = axis.appendChild(document.createElement("span"));
    label.textContent = Number(value.toPrecision(10));
    label.style.left = `${100 * (value - start) / length}%`;
  }
}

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
    fitAxis(body.parentElement);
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
