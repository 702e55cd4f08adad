const SECONDS_BETWEEN_LOOKS = 2;
const FLAGS = { random: "votes look random", contrary: "votes against the others" };
let study = null;
let looks = 0;
let isOffline = false;

const button = (text, onclick, ariaLabel) => element("button", { className: "quiet", onclick, ariaLabel }, text);
const linkOf = (judge) => (study.address ? `${study.address}/j/${judge.token}` : new URL(judge.token, location.href).href);

async function attempt(work) {
  try {
    await work();
    complain("");
  } catch (error) {
    complain(error.message);
  }
  await look();
}

const change = (method, path, body) => attempt(() => send(method, path, body));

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
  });
}

function judgeRow(judge) {
  const votes = judge.role === "judge" || judge.role === "visitor";
  const mark = (name, on, off) => button(judge[name] ? off : on, () => change("PATCH", `judges/${judge.id}`, { [name]: !judge[name] }));
  const address = judge.token && !judge.revoked && element("input", { value: linkOf(judge), readOnly: true, ariaLabel: `The link of ${judge.name}` });
  const copy = async ({ target }) => {
    address.select();
    // Over plain http, browsers offer only the old way.
    await (navigator.clipboard?.writeText(address.value) ?? document.execCommand("copy"));
    target.textContent = "Copied";
    setTimeout(() => (target.textContent = "Copy"), 1500);
  };
  const facts = votes
    ? [progressOf(judge), judge.skips && counted(judge.skips, "skip"), judge.agreement !== null && `${Math.round(100 * judge.agreement)}% agreement`]
    : [judge.role === "crowd" ? `One link for everybody: ${counted(judge.visitors, "visitor")} so far` : "This page"];
  const tags = [FLAGS[judge.flag] ?? judge.flag, judge.revoked && "link revoked", judge.excluded && "votes excluded"];
  return element("li", {},
    element("div", {}, element("bdi", {}, judge.name), ...tags.map((tag) => tag && element("span", { className: "tag" }, tag))),
    element("div", {}, votes && element("progress", { max: judge.target || 1, value: judge.votes, ariaHidden: "true" }), element("small", {}, facts.filter((fact) => fact).join(" · "))),
    element("div", { className: "address" }, address, address && button("Copy", copy)),
    element("div", { className: "actions" },
      judge.token && button("New link", () => renew(judge)),
      judge.role !== "organiser" && mark("revoked", "Revoke", "Restore"),
      votes && mark("excluded", "Exclude votes", "Count votes")));
}

function entryRow({ item, withdrawn, rank, score, best_rank, worst_rank, games, marks }) {
  const interval = marks && element("i");
  marks?.forEach((mark, at) => interval.style.setProperty(["--low", "--score", "--high"][at], `${mark}%`));
  const cell = (className, content) => element("td", { className }, content);
  const action = withdrawn ? "Restore" : "Withdraw";
  return element("tr", {},
    cell("", rank && `${rank}`),
    element("th", { scope: "row" }, element("bdi", {}, item), withdrawn && element("span", { className: "tag" }, "withdrawn")),
    cell("wide", marks && (Math.round(100 * score) / 100).toFixed(2).replace("-", "−")),
    cell("plot", interval),
    cell("", marks && (best_rank === worst_rank ? `${best_rank}` : `${best_rank}–${worst_rank}`)),
    cell("wide", !withdrawn && `${games ?? 0}`),
    cell("", button(action, () => change("PATCH", "entries", { name: item, withdrawn: !withdrawn }), `${action} ${item}`)));
}

function show() {
  const entries = new Map(study.entries.map((entry) => [entry.item, entry.withdrawn]));
  const ranked = (study.board ?? []).filter((row) => row.score !== null && !entries.get(row.item));
  const [least, most] = [Math.min(...ranked.map((row) => row.low)), Math.max(...ranked.map((row) => row.high))];
  const onBoard = new Set(ranked.map((row) => row.item));
  const others = study.entries.filter((entry) => !onBoard.has(entry.item)).sort((x, y) => x.withdrawn - y.withdrawn);
  const placed = ranked.map((row) => ({ ...row, marks: [row.low, row.score, row.high].map((x) => (100 * (x - least)) / (most - least || 1)) }));
  fill(byId("board"), [...placed, ...others], entryRow);
  fill(byId("judges"), study.judges, judgeRow);

  const standing = study.entries.filter((entry) => !entry.withdrawn).length;
  const sizes = [study.prompts ? counted(standing, "model") : counted(standing, "entry", "entries"), counted(study.votes, "vote")];
  if (study.left_out) sizes.push(`${study.left_out} left out`);
  document.title = `${study.title}: the organiser`;
  byId("title").textContent = study.title;
  byId("summary").textContent = [study.question, ...sizes].join(" · ");
  if (study.advice) {
    const reliability = study.reliability?.toFixed(2) ?? "";
    for (const [id, text] of Object.entries({ ...study.advice, reliability })) if (byId(id).textContent !== text) byId(id).textContent = text;
    byId("gauge").hidden = !reliability;
  }
  byId("close").textContent = study.closed ? "Open the study again" : "Close the study";
  byId("prompt-field").hidden = !study.prompts;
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
    complain(error.message);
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
}

const encoded = (file) => new Promise((resolve, reject) => {
  const reader = Object.assign(new FileReader(), {
    onload: () => resolve({ name: file.name, content: reader.result.split(",")[1] ?? "" }),
    onerror: () => reject(new Error(`${file.name} cannot be read.`)),
  });
  reader.readAsDataURL(file);
});

function onSubmit(id, path, bodyOf) {
  byId(id).addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(async () => {
      await send("POST", path, await bodyOf(new FormData(event.target)), 600);
      event.target.reset();
    });
  });
}

onSubmit("add-judges", "judges", (form) => ({ names: form.get("names").split(",").filter((name) => name.trim()) }));
onSubmit("add-entry", "entries", async (form) => ({
  ...Object.fromEntries(form),
  files: await Promise.all(form.getAll("files").filter((file) => file.name).map(encoded)),
}));
byId("report").onclick = () => attempt(() => download("report.html"));
byId("votes").onclick = () => attempt(() => download("votes.csv"));
byId("close").onclick = () => change("PATCH", "study", { closed: !study.closed });
byId("problem").onclick = () => complain("");
keepLooking();
