// Round values from `start` to `end`, in no more than `most` steps.
function roundTicks(start, end, most) {
  const power = 10 ** Math.floor(Math.log10((end - start) / most));
  const step = power * [1, 2, 5, 10].find((multiple) => power * multiple >= (end - start) / (most + 0.01));
  const [first, last] = [Math.ceil(start / step), Math.floor(end / step)];
  return Array.from({ length: last - first + 1 }, (_, at) => Number(((first + at) * step).toPrecision(10)));
}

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
  // As many labels as have room, and never fewer than two.
  let ticks = [];
  for (let most = 6; most >= 2; most -= 1) {
    const fewer = roundTicks(start, start + length, most);
    if (fewer.length < 2) break;
    ticks = fewer;
    const room = axis.clientWidth * (ticks[1] - ticks[0]) / length;
    if (room > 8 + 7 * Math.max(...ticks.map((tick) => String(tick).length))) break;
  }
  axis.replaceChildren();
  for (const value of ticks) {
    const label = axis.appendChild(document.createElement("span"));
    label.textContent = value;
    label.style.left = `${100 * (value - start) / length}%`;
  }
}

// Rows past the first page wait in a <template>, where the browser does not lay them out.
for (const section of document.querySelectorAll("[data-page]")) {
  const MOST_DETAILS_PRINTED = 200;
  const page = Number(section.dataset.page);
  const body = section.querySelector("tbody");
  const waiting = section.querySelector("template");
  const search = section.querySelector("input");
  const buttons = section.querySelectorAll(".more");
  const headers = [...section.querySelectorAll("thead th")];
  const rows = [...body.rows, ...waiting.content.children].map((element, position) => {
    const names = [...element.querySelectorAll("th > bdi")].map((name) => wordsOf(name.textContent).join(" "));
    return { element, position, names };
  });
  const collator = new Intl.Collator(undefined, { numeric: true });
  const paper = matchMedia("print");
  let limit = page;
  let printing = false;

  const show = () => {
    const found = matching(rows, search.value);
    const onPaper = "details" in section.dataset && found.length > MOST_DETAILS_PRINTED ? limit : Infinity;
    const shown = found.slice(0, printing || paper.matches ? onPaper : limit);
    body.replaceChildren(...shown.map((row) => row.element));
    fitAxis(body.parentElement);
    for (const button of buttons) button.hidden = shown.length === found.length;
    section.querySelector("output").textContent = found.length
      ? `Showing ${shown.length.toLocaleString("en")} of ${found.length.toLocaleString("en")}`
      : ["Nothing matches", section.dataset.limit].filter(Boolean).join(". ");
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
  for (const button of buttons) {
    button.addEventListener("click", () => { limit += Number(button.dataset.rows); show(); });
  }
  search.addEventListener("input", () => { limit = page; show(); });
  addEventListener("beforeprint", () => { printing = true; show(); });
  addEventListener("afterprint", () => { printing = false; show(); });
  paper.addEventListener("change", show);
  // After Back, a browser may fill the box in again without saying so.
  addEventListener("pageshow", show);
  addEventListener("resize", () => fitAxis(body.parentElement));
  section.querySelector(".tools").hidden = false;
  show();
}
