const KEYS = { a: "a", arrowleft: "a", 1: "a", b: "b", arrowright: "b", 2: "b", t: "tie", "=": "tie", s: "skip", u: "undo", z: "undo" };
let shown = { pair: null, undo: null };
let busy = false;

const link = (href, text) => element("p", {}, element("a", { href, target: "_blank", rel: "noreferrer noopener" }, text));

function fileOf({ url, kind }, label) {
  if (kind === "image") return [element("img", { src: url, alt: `The picture of entry ${label}` })];
  if (kind === "audio" || kind === "video") return [element(kind, { src: url, controls: true, preload: "metadata" })];
  if (kind === "html") return [element("iframe", { sandbox: "", src: url, title: `Entry ${label}` }), link(url, "Open the page")];
  // Phones cannot scroll a PDF inside a page.
  const fits = kind === "pdf" && navigator.pdfViewerEnabled && matchMedia("(hover: hover)").matches;
  return [
    fits && element("iframe", { src: `${url}#navpanes=0&view=FitH`, title: `Entry ${label}` }),
    link(url, kind === "pdf" ? "Open the PDF" : "Download the file"),
  ];
}

function card(label, entry) {
  const isEmpty = !(entry.name || entry.text || entry.link || entry.files.length);
  return element("article", {},
    element("h2", {}, element("span", { className: "label" }, label), " ", entry.name && element("bdi", {}, entry.name)),
    entry.text && element("div", { className: "prose", dir: "auto" }, entry.text),
    ...entry.files.flatMap((file) => fileOf(file, label)),
    entry.link && link(entry.link, entry.name ? entry.link : "Open the link"),
    isEmpty && element("p", { className: "faint" }, "This entry is empty."));
}

function show(next) {
  const isOpen = next.pair !== null;
  if (next.pair !== shown.pair) {
    byId("entries").replaceChildren(...(isOpen ? [card("A", next.entries.a), card("B", next.entries.b)] : []));
    scrollTo(0, 0);
  }
  shown = next;
  document.title = byId("question").textContent = next.question;
  byId("who").textContent = next.judge;
  Object.assign(byId("bar"), { max: next.target || 1, value: next.votes });
  byId("count").textContent = progressOf(next);
  byId("thanks").hidden = !isOpen || next.votes < next.target;
  byId("prompt").hidden = !next.prompt;
  byId("prompt-text").textContent = next.prompt;
  byId("choices").hidden = !isOpen;
  byId("done").hidden = isOpen;
  byId("done-title").textContent = next.closed ? "This study is closed" : "You have seen every pair";
  byId("done-text").textContent = next.votes ? "Thank you. Your votes are saved." : "There is nothing to vote on.";
}

function enable() {
  for (const id of ["a", "tie", "b", "skip"]) byId(id).disabled = busy || shown.pair === null;
  byId("undo").disabled = busy || shown.undo === null || shown.closed;
}

function request(action) {
  if (action === "undo") return send("DELETE", `votes/${shown.undo}`);
  if (action === "skip") return send("POST", "skips", { pair: shown.pair });
  return send("POST", "votes", { pair: shown.pair, outcome: action });
}

// The pair stays on the screen until its vote is on disk. Sending it again is safe.
async function act(action) {
  const focused = document.activeElement;
  busy = true;
  enable();
  let trouble = null;
  if (action) await request(action).catch((error) => (trouble = error));
  // A conflict means that this page is behind, as when the link is open in two tabs.
  const mayGoOn = !trouble || trouble.status === 409;
  let isStuck = false;
  if (mayGoOn) {
    await send("GET", "pair?details=true").then((response) => response.json()).then(show).catch((error) => {
      [trouble, isStuck] = [error, true];
      shown = { pair: null, undo: null };
    });
  }
  const opening = mayGoOn || trouble.message.startsWith("Not saved") ? "" : "Not saved. ";
  complain(trouble ? opening + trouble.message : "");
  byId("retry").hidden = !isStuck;
  busy = false;
  enable();
  focused?.focus({ preventScroll: true });
}

for (const id of ["a", "tie", "b", "skip", "undo"]) {
  // The second half of a double click would vote on a pair that nobody has looked at.
  byId(id).addEventListener("click", (event) => event.detail > 1 || act(id));
}
byId("retry").addEventListener("click", () => act(null));
addEventListener("keydown", (event) => {
  const action = KEYS[event.key.toLowerCase()];
  if (event.repeat && event.key === "Enter") event.preventDefault();
  if (!action || event.repeat || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("audio, video")) return;
  event.preventDefault();
  if (!byId(action).disabled) act(action);
});
act(null);
