const SECONDS_BETWEEN_LOOKS = 2;
const FLAGS = { random: "votes look random", contrary: "votes against the others" };
const PIXELS_OF_A_FINGER = 24;
let study = null;
let prompts = [];
let looks = 0;
let isOffline = false;
let isWorking = false;
let lastClick = null;

const button = (text, onclick, ariaLabel) => element("button", { className: "quiet", onclick, ariaLabel }, text);
const linkOf = (judge) => (study.address ? `${study.address}/j/${judge.token}` : new URL(judge.token, location.href).href);

// The second half of a double click would land on whatever the first has moved under the pointer.
addEventListener("click", (event) => {
  if (!event.isTrusted || !event.target.closest("button")) return;
  const isRepeat = lastClick && event.timeStamp - lastClick.timeStamp < 1000 * SECONDS_TO_SEE
    && Math.hypot(event.clientX - lastClick.clientX, event.clientY - lastClick.clientY) < PIXELS_OF_A_FINGER
    && (event.detail > 0 || event.target === lastClick.target);
  lastClick = event;
  if (!isRepeat) return;
  event.preventDefault();
  event.stopPropagation();
}, true);

function confirmed(text, undo) {
  byId("receipt").hidden = !text;
  write("status", text);
  Object.assign(byId("undo"), { hidden: !undo, onclick: undo });
}

// `work` returns the words that confirm it, and perhaps a function that takes it back.
async function attempt(work) {
  if (isWorking) return;
  isWorking = true;
  complain("");
  confirmed("Working…");
  const receipt = await work().catch((error) => {
    complain(error.status ? error.message : `${error.message} Check below whether that took effect.`);
  });
  await look();
  confirmed(...(receipt ?? [""]));
  isWorking = false;
}

// Turn one mark on or off. `words` confirm turning it off, and on.
function toggle(path, body, mark, value, words) {
  return attempt(async () => {
    await send("PATCH", path, { ...body, [mark]: value });
    return [words[Number(value)], () => toggle(path, body, mark, !value, words)];
  });
}

const withdraw = (name, value) => toggle("entries", { name }, "withdrawn", value, [`Restored "${name}", with its votes.`, `Withdrew "${name}". Its votes do not count.`]);

// Only the rows that changed are made again, so that a selection or the focus survives the next look.
function fill(parent, rows, make) {
  const old = new Map([...parent.children].map((child) => [child.source, child]));
  const children = rows.map((row) => JSON.stringify(row)).map((source, at) => old.get(source) ?? Object.assign(make(rows[at]), { source }));
  const kept = new Set(children);
  for (const child of old.values()) if (!kept.has(child)) child.remove();
  children.forEach((child, at) => parent.children[at] === child || parent.insertBefore(child, parent.children[at] ?? null));
}

function renew(judge) {
  if (!confirm(`Replace the link of ${judge.name}? The old one will stop working.`)) return;
  attempt(async () => {
    const { token } = await (await send("POST", `judges/${judge.id}/link`)).json();
    if (judge.role === "organiser") location.replace(token);
    return [`"${judge.name}" has a new link.`];
  });
}

function judgeRow(judge) {
  const votes = ["judge", "visitor", "machine"].includes(judge.role);
  const isMachine = judge.role === "machine";
  const words = {
    revoked: [`"${judge.name}" can vote again.`, `"${judge.name}" can no longer vote. Their votes stay.`],
    excluded: [`The votes of "${judge.name}" count again.`, `The votes of "${judge.name}" no longer count.`],
  };
  const mark = (name, on, off) => button(judge[name] ? off : on, () => toggle(`judges/${judge.id}`, {}, name, !judge[name], words[name]));
  const address = judge.token && !judge.revoked && element("input", { value: linkOf(judge), readOnly: true, ariaLabel: `The link of ${judge.name}` });
  const copy = async ({ target }) => {
    address.select();
    // Over plain http, browsers offer only the old way.
    await (navigator.clipboard?.writeText(address.value) ?? document.execCommand("copy"));
    target.textContent = "Copied";
    setTimeout(() => (target.textContent = "Copy"), 1500);
  };
  const facts = votes
    ? [isMachine ? counted(judge.votes, "vote") : progressOf(judge), judge.skips && counted(judge.skips, isMachine ? "failure" : "skip"), judge.agreement !== null && `${Math.round(100 * judge.agreement)}% agreement`]
    : [judge.role === "crowd" ? `One link for everybody: ${counted(judge.visitors, "visitor")} so far` : "This page"];
  const tags = [isMachine && "a program", FLAGS[judge.flag] ?? judge.flag, judge.revoked && "link revoked", judge.excluded && "votes excluded"];
  return element("li", {},
    element("div", {}, element("bdi", {}, judge.name), ...tags.map((tag) => tag && element("span", { className: "tag" }, tag))),
    element("div", {}, votes && !isMachine && element("progress", { max: judge.target || 1, value: judge.votes, ariaHidden: "true" }), element("small", {}, facts.filter((fact) => fact).join(" · "))),
    element("div", { className: "address" }, address, address && button("Copy", copy)),
    element("div", { className: "actions" },
      judge.token && button("New link", () => renew(judge)),
      judge.role !== "organiser" && !isMachine && mark("revoked", "Revoke", "Restore"),
      votes && mark("excluded", "Exclude votes", "Count votes")));
}

function entryRow({ item, withdrawn, note, rank, score, best_rank, worst_rank, games, marks }) {
  const interval = marks && element("i");
  marks?.forEach((mark, at) => interval.style.setProperty(["--low", "--score", "--high"][at], `${mark}%`));
  const cell = (className, content) => element("td", { className }, content);
  const action = withdrawn ? "Restore" : "Withdraw";
  return element("tr", {},
    cell("", rank && `${rank}`),
    element("th", { scope: "row" }, element("bdi", {}, item), withdrawn && element("span", { className: "tag" }, "withdrawn"), note && element("small", {}, note)),
    cell("", marks && (Math.round(100 * score) / 100).toFixed(2).replace("-", "−")),
    cell("plot", interval),
    cell("", marks && (best_rank === worst_rank ? `${best_rank}` : `${best_rank}–${worst_rank}`)),
    cell("wide", !withdrawn && `${games ?? 0}`),
    cell("", button(action, () => withdraw(item, !withdrawn), `${action} ${item}`)));
}

function show() {
  const entries = new Map(study.entries.map((entry) => [entry.item, entry]));
  const ranked = (study.board ?? []).filter((row) => row.score !== null && !entries.get(row.item)?.withdrawn);
  const [least, most] = [Math.min(...ranked.map((row) => row.low)), Math.max(...ranked.map((row) => row.high))];
  const onBoard = new Set(ranked.map((row) => row.item));
  const others = study.entries.filter((entry) => !onBoard.has(entry.item)).sort((x, y) => x.withdrawn - y.withdrawn);
  const placed = ranked.map((row) => ({ ...row, note: entries.get(row.item)?.note, marks: [row.low, row.score, row.high].map((x) => (100 * (x - least)) / (most - least || 1)) }));
  fill(byId("board"), [...placed, ...others], entryRow);
  fill(byId("judges"), study.judges, judgeRow);

  const standing = study.entries.filter((entry) => !entry.withdrawn).length;
  const sizes = [study.prompts ? counted(standing, "model") : counted(standing, "entry", "entries"), counted(study.votes, "vote")];
  if (study.left_out) sizes.push(`${study.left_out} left out`);
  document.title = `${study.title}: the organiser`;
  byId("title").textContent = study.title;
  write("question", study.question);
  write("summary", sizes.join(" · "));
  if (study.advice) {
    const reliability = study.reliability?.toFixed(2) ?? "";
    for (const [id, text] of Object.entries({ ...study.advice, reliability })) write(id, text);
    byId("gauge").hidden = !reliability;
  }
  byId("close").textContent = study.closed ? "Open the study again" : "Close the study";
  byId("prompts-field").hidden = !study.prompts;
  byId("prompt-field").hidden = byId("prompts").value !== "new";
  fill(byId("models"), study.prompts ? [...entries.keys()] : [], (value) => element("option", { value }));
}

async function offerPrompts() {
  if (!study?.prompts) return;
  ({ prompts } = await (await send("GET", "prompts")).json());
  const options = prompts.map((prompt, value) => element("option", { value, dir: "auto" }, prompt.slice(0, 200)));
  byId("prompts").replaceChildren(element("option", { value: "" }, "Choose one…"), ...options, element("option", { value: "new" }, "A new prompt…"));
  byId("prompts").required = true;
}

async function look() {
  const mine = ++looks;
  try {
    const answer = await (await send("GET", "study")).json();
    if (mine !== looks) return;
    study = answer;
    show();
    if (isOffline) complain("");
    isOffline = false;
  } catch (error) {
    isOffline = true;
    complain(error.status ? error.message : `${error.message} This page keeps trying.`);
  }
}

async function keepLooking() {
  if (!document.hidden || !study) await look();
  setTimeout(keepLooking, (study?.refitting ? 0.5 : 1) * SECONDS_BETWEEN_LOOKS * 1000);
}

async function download(name) {
  const href = URL.createObjectURL(await (await send("GET", name, undefined, 600)).blob());
  element("a", { href, download: `${study.title}-${name}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
  return [`Downloaded "${study.title}-${name}".`];
}

const encoded = (file) => new Promise((resolve, reject) => {
  const reader = Object.assign(new FileReader(), {
    onload: () => resolve({ name: file.name, content: reader.result.split(",")[1] ?? "" }),
    onerror: () => reject(Object.assign(new Error(`${file.name} cannot be read.`), { status: 400 })),
  });
  reader.readAsDataURL(file);
});

function onSubmit(id, work) {
  byId(id).addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(async () => {
      const receipt = await work(new FormData(event.target));
      event.target.reset();
      return receipt;
    });
  });
}

onSubmit("add-judges", async (form) => {
  const names = form.get("names").split(",").filter((name) => name.trim());
  const { added } = await (await send("POST", "judges", { names })).json();
  return [`Added ${added.map((name) => `"${name}"`).join(", ")}. Send ${added.length > 1 ? "each" : "them"} their link.`];
});
onSubmit("add-entry", async (form) => {
  const files = await Promise.all(form.getAll("files").filter((file) => file.name).map(encoded));
  const body = { ...Object.fromEntries(form), prompt: prompts[byId("prompts").value] ?? form.get("prompt"), files };
  const { name, rivals } = await (await send("POST", "entries", body, 600)).json();
  await offerPrompts();
  if (!study.prompts) return [`Added "${name}".`, () => withdraw(name, true)];
  return [`Added the answer of "${name}".${rivals ? "" : " Judges will see it once this prompt has a second answer."}`];
});
byId("adding").ontoggle = () => byId("adding").open && offerPrompts().catch((error) => complain(error.message));
byId("prompts").onchange = show;
byId("report").onclick = () => attempt(() => download("report.html"));
byId("votes").onclick = () => attempt(() => download("votes.csv"));
byId("close").onclick = () => toggle("study", {}, "closed", !study.closed, ["The study is open again.", "Closed the study. It takes no more votes."]);
byId("problem").onclick = () => complain("");
byId("dismiss").onclick = () => confirmed("");
keepLooking();
