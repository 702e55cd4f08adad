// How the two entries are shown, and how a judge moves between them.
const link = (href, text) => element("p", {}, element("a", { href, target: "_blank", rel: "noreferrer noopener" }, text));

function enlarge(picture) {
  byId("zoomed").replaceChildren(element("img", { src: picture.src, alt: picture.alt }));
  byId("zoom").showModal();
}

function pictureOf(url, label) {
  const picture = element("img", { src: url, alt: `The picture of entry ${label}`, onclick: () => enlarge(picture) });
  const button = element("button", { className: "quiet", ariaLabel: `Enlarge ${label}`, onclick: picture.onclick }, "Enlarge");
  picture.onload = () => picture.style.setProperty("--shape", picture.naturalWidth / picture.naturalHeight || 1);
  picture.onerror = () => button.replaceWith(element("p", { className: "box caution" }, "The picture did not load. Reload the page, or skip this pair."));
  return [picture, button];
}

function fileOf({ url, kind }, label) {
  if (kind === "image") return pictureOf(url, label);
  if (kind === "audio" || kind === "video") return [element(kind, { src: url, controls: true, preload: "metadata" })];
  if (kind === "html") return [element("iframe", { sandbox: "", src: url, title: `Entry ${label}` }), link(url, "Open the page")];
  // Phones cannot scroll a PDF inside a page.
  const fits = kind === "pdf" && navigator.pdfViewerEnabled && matchMedia("(hover: hover)").matches;
  return [
    fits && element("iframe", { src: `${url}#navpanes=0&view=FitH`, title: `Entry ${label}` }),
    link(url, kind === "pdf" ? "Open the PDF" : "Download the file"),
  ];
}

function textOf({ text, html }) {
  const plain = element("div", { className: "prose" }, text);
  if (!html) return [plain];
  // The server made this HTML from Markdown, with the author's own HTML escaped.
  const rich = element("div", { className: "markdown", innerHTML: html });
  if (rich.textContent.trim() === text.trim()) return [rich];
  const toggle = () => {
    [plain.hidden, rich.hidden] = [rich.hidden, plain.hidden];
    button.textContent = plain.hidden ? "Show as typed" : "Show formatted";
  };
  const button = element("button", { className: "quiet", onclick: toggle }, "Show as typed");
  plain.hidden = true;
  return [rich, plain, button];
}

function card(label, entry) {
  const isEmpty = !(entry.name || entry.text || entry.link || entry.files.length);
  return element("article", {},
    element("h2", {}, element("span", { className: "label" }, label), " ", entry.name && element("bdi", {}, entry.name)),
    ...(entry.text ? textOf(entry) : []),
    ...entry.files.flatMap((file) => fileOf(file, label)),
    entry.link && link(entry.link, entry.name ? entry.link : "Open the link"),
    isEmpty && element("p", { className: "faint" }, "This entry is empty."));
}

// Resolves once each picture has loaded or failed.
const picturesShown = () => Promise.allSettled([...byId("entries").querySelectorAll("img")].map((picture) => picture.decode()));

// The bar at the top repeats the prompt once that has scrolled away, and marks the entry that is in view.
function followScroll() {
  const [bar, b] = [byId("pinned"), byId("entries").children[1]];
  const end = document.documentElement.scrollHeight - innerHeight;
  const isAtB = b && scrollY > 0 && (scrollY >= end - 1 || b.getBoundingClientRect().top < innerHeight / 3);
  bar.classList.toggle("stuck", bar.getBoundingClientRect().top < 1);
  byId("to-a").ariaCurrent = !isAtB;
  byId("to-b").ariaCurrent = Boolean(isAtB);
}

function showEntries({ entries, pair }) {
  byId("zoom").close();
  byId("entries").replaceChildren(...(pair === null ? [] : [card("A", entries.a), card("B", entries.b)]));
  scrollTo(0, 0);
}

// Entries that both fit the screen need no bar.
new ResizeObserver(() => {
  const bar = byId("pinned");
  bar.hidden = true;
  bar.hidden = document.documentElement.scrollHeight <= innerHeight + 1 || !byId("entries").children.length;
  followScroll();
}).observe(byId("entries"));
addEventListener("scroll", followScroll);
byId("to-a").onclick = () => byId("entries").children[0].scrollIntoView();
byId("to-b").onclick = () => byId("entries").children[1].scrollIntoView();
byId("to-top").onclick = () => scrollTo(0, 0);
byId("zoom").onclick = () => byId("zoom").close();
