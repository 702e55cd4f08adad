// Round values from `start` to `end`, in no more than `most` steps.
function roundTicks(start, end, most, multiples = [1, 2, 5, 10]) {
  const power = 10 ** Math.floor(Math.log10((end - start) / most));
  const step = power * multiples.find((multiple) => power * multiple >= (end - start) / (most + 0.01));
  const [first, last] = [Math.ceil(start / step), Math.floor(end / step)];
  return Array.from({ length: last - first + 1 }, (_, at) => Number(((first + at) * step).toPrecision(10)));
}

// Fit the axis to the rows in view: on the axis of a long board, the leaders' intervals are specks.
function fitAxis(frame, rows) {
  const axis = frame.querySelector(".axis");
  const marks = rows.map((row) => row.mark).filter(Boolean);
  if (!axis || !marks.length) return;
  const [low, high] = [Math.min(...marks.map((mark) => mark[0])), Math.max(...marks.map((mark) => mark[1]))];
  const width = Math.max(high - low, 2);
  const from = (low + high - width) / 2;
  frame.style.setProperty("--from", from);
  frame.style.setProperty("--zoom", 100 / width);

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

const ESCAPES = { "&amp;": "&", "&lt;": "<", "&gt;": ">", "&#34;": '"', "&#39;": "'", "&nbsp;": "\u00a0" };
const textIn = (html) => html.replace(/<[^>]*>/g, "").replace(/&[#\w]+;/g, (escape) => ESCAPES[escape] ?? escape);

// A row stays a string of our own HTML until it is shown. Making elements of 20,000 rows would freeze the page.
class Row {
  constructor(html, position) {
    Object.assign(this, { html, position });
  }

  get names() {
    return [...this.html.match(/<th .*?<\/th>/s)[0].split("<small")[0].matchAll(/<bdi>(.*?)<\/bdi>/gs)].map((found) => textIn(found[1]));
  }

  get keys() {
    return (this.knownKeys ??= this.names.map(searchKey));
  }

  get mark() {
    return this.html.match(/<i style="--l:([\d.]+);--s:[\d.]+;--h:([\d.]+)/)?.slice(1).map(Number);
  }

  cell(column) {
    return textIn(this.html.split(/<\/t[dh]>/)[column]);
  }
}

const htmlOf = (rows) => rows.map((row) => `${row.html}</tr>`).join("");
const ROWS_IN_A_BLOCK = 250;

// Later rows go into tables of their own, one at a time, which the browser lays out only when they come into view.
// They take their columns' widths from the first. Returns a function that stops the work.
function addBlocks(frame, rows) {
  const first = frame.querySelector("table");
  const widths = [...first.tHead.rows[0].cells].map((cell) => (100 * cell.offsetWidth) / first.offsetWidth);
  const columns = `<colgroup>${widths.map((width) => `<col style="width:${width}%">`).join("")}</colgroup>`;
  const height = first.offsetHeight / first.rows.length;
  let timer;
  const add = (start) => {
    const own = rows.slice(start, start + ROWS_IN_A_BLOCK);
    if (!own.length) return;
    const block = Object.assign(document.createElement("div"), { className: "block" });
    block.style.cssText = `min-width: ${first.offsetWidth}px; contain-intrinsic-height: auto ${height * own.length}px`;
    block.innerHTML = `<table class="${first.className}" style="width:${first.offsetWidth}px">${columns}<tbody>${htmlOf(own)}</tbody></table>`;
    frame.append(block);
    timer = setTimeout(add, 0, start + ROWS_IN_A_BLOCK);
  };
  add(0);
  return () => clearTimeout(timer);
}

// Each table's rows, in their first order.
const rowsOf = new Map();

for (const section of document.querySelectorAll("[data-page]")) {
  const MAX_DETAILS_PRINTED = 200;
  const page = Number(section.dataset.page);
  const frame = section.querySelector(".scroll");
  const body = section.querySelector("tbody");
  const search = section.querySelector("input");
  const buttons = section.querySelectorAll(".more");
  const headers = [...section.querySelectorAll("thead th")];
  // A browser that runs scripts takes the content of <noscript> as mere text.
  const waiting = section.querySelector("noscript").textContent.replace(/^<template>|<\/template>$/g, "");
  const rows = (body.innerHTML + waiting).split("</tr>").slice(0, -1).map((html, position) => new Row(html, position));
  const paper = matchMedia("print");
  const sorted = section.querySelector("[aria-sort]");
  let order = { header: sorted, direction: sorted?.getAttribute("aria-sort"), isChosen: false };
  let [limit, printing, stopAdding, drawnWidth] = [page, false, null, null];
  rowsOf.set(section, [...rows]);

  const show = () => {
    let { found, whole } = matching(rows, search.value);
    // A name typed in full comes first, unless the reader has chosen an order. The arrow shows only a true order.
    const isReordered = !order.isChosen && whole.some((row, at) => row !== found[at]);
    if (isReordered) found = [...new Set([...whole, ...found])];
    for (const header of headers) header.removeAttribute("aria-sort");
    if (!isReordered) order.header?.setAttribute("aria-sort", order.direction);

    const isOnPaper = printing || paper.matches;
    const shown = found.slice(0, isOnPaper && !("details" in section.dataset && found.length > MAX_DETAILS_PRINTED) ? Infinity : limit);
    const inFirstTable = isOnPaper ? shown.length : ROWS_IN_A_BLOCK;
    stopAdding?.();
    for (const block of frame.querySelectorAll(".block")) block.remove();
    body.innerHTML = htmlOf(shown.slice(0, inFirstTable));
    fitAxis(frame, shown);
    if (shown.length > inFirstTable) stopAdding = addBlocks(frame, shown.slice(inFirstTable));
    drawnWidth = innerWidth;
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
    const collator = new Intl.Collator(undefined, { numeric: true });
    order = { header, direction: rising ? "ascending" : "descending", isChosen: true };
    for (const row of rows) row.key = kind === "text" ? row.cell(column) : parseFloat(row.cell(column).replaceAll(",", ""));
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
  addEventListener("pageshow", () => search.value && show());
  addEventListener("resize", () => innerWidth !== drawnWidth && show());
  section.querySelector(".tools").hidden = false;
  show();
}
