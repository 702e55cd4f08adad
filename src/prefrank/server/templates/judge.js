// Voting. The pair stays on the screen until the site says what became of the answer.
const KEYS = { a: "a", arrowleft: "a", 1: "a", b: "b", arrowright: "b", 2: "b", t: "tie", "=": "tie", s: "skip", u: "undo", z: "undo" };
const SAVED = { a: "Saved: you chose A.", b: "Saved: you chose B.", tie: "Saved: a tie.", skip: "Skipped.", undo: "Undone. Here is that pair again." };
const SECONDS_OF_PATIENCE = 3;
const SECONDS_BETWEEN_TRIES = 2;
let shown = { pair: null, undo: null };
let isBusy = true;

function show(next) {
  const isOpen = next.pair !== null;
  if (next.pair !== shown.pair) showEntries(next);
  shown = next;
  document.title = byId("question").textContent = next.question;
  byId("who").textContent = next.judge;
  Object.assign(byId("bar"), { max: next.target || 1, value: next.votes });
  write("count", progressOf(next));
  byId("thanks").hidden = !isOpen || next.votes < next.target;
  byId("prompt").hidden = !next.prompt;
  byId("prompt-text").textContent = next.prompt;
  byId("reminder").textContent = (next.prompt || next.question).slice(0, 500);
  byId("choices").hidden = !isOpen;
  byId("done").hidden = isOpen;
  write("done-title", next.closed ? "This study is closed" : "You have seen every pair");
  write("done-text", next.votes ? "Thank you. Your votes are saved." : "There is nothing to vote on.");
}

function setBusy(busy) {
  isBusy = busy;
  for (const id of ["a", "tie", "b", "skip"]) byId(id).disabled = busy || shown.pair === null;
  byId("undo").disabled = busy || shown.undo === null || shown.closed;
}

// Repeat a request until the site itself answers. Every request here is safe to send twice.
async function insist(request, waiting) {
  const slow = setTimeout(complain, 1000 * SECONDS_OF_PATIENCE, waiting);
  try {
    for (;;) {
      try {
        const answer = await (await request()).json();
        complain("");
        return answer;
      } catch (error) {
        if (error.status && ![408, 429].includes(error.status)) throw error;
        complain(waiting);
        await pause(SECONDS_BETWEEN_TRIES);
      }
    }
  } finally {
    clearTimeout(slow);
  }
}

// Show the pair that is due, and return once the judge has had time to see it.
async function load(remark = "") {
  const before = shown.pair;
  try {
    show(await insist(() => send("GET", "pair?details=true"), "The site does not answer. This page keeps trying."));
    complain(remark);
  } catch (error) {
    showEntries((shown = { pair: null, undo: null }));
    for (const id of ["choices", "done", "prompt", "thanks"]) byId(id).hidden = true;
    complain(error.message);
  }
  if (shown.pair === before) return;
  await picturesShown();
  await pause(SECONDS_TO_SEE);
}

function request(action) {
  if (action === "undo") return send("DELETE", `votes/${shown.undo}`);
  if (action === "skip") return send("POST", "skips", { pair: shown.pair });
  return send("POST", "votes", { pair: shown.pair, outcome: action });
}

async function act(action) {
  const focused = document.activeElement;
  setBusy(true);
  write("status", "Saving…");
  try {
    const answer = await insist(() => request(action), "Still saving. The site does not answer, so this page keeps trying. Leave it open.");
    const isVoid = answer.counted === false;
    write("status", isVoid ? "" : SAVED[action]);
    await load(isVoid ? "The organiser has withdrawn one of those entries, so your last answer does not count." : "");
  } catch (error) {
    const refusal = error.message.startsWith("Not saved") ? error.message : `Not saved. ${error.message}`;
    write("status", "");
    // After a full disk the judge can try the same pair again. Any other refusal means that this page is behind.
    await (error.status >= 500 ? complain(refusal) : load(refusal));
  }
  setBusy(false);
  if (document.activeElement === document.body) focused?.focus({ preventScroll: true });
}

// With nothing to vote on, keep looking: the organiser may reopen the study, add an entry or restore a link.
async function keepLooking() {
  for (;;) {
    await pause(SECONDS_BETWEEN_TRIES);
    if (isBusy || shown.pair !== null || document.hidden) continue;
    const next = await send("GET", "pair?details=true").then((response) => response.json()).catch(() => null);
    const isNews = next && ["pair", "closed", "votes"].some((key) => next[key] !== shown[key]);
    if (!isNews || isBusy || shown.pair !== null) continue;
    setBusy(true);
    write("status", "");
    await load();
    setBusy(false);
  }
}

for (const id of ["a", "tie", "b", "skip", "undo"]) byId(id).addEventListener("click", () => act(id));
// A clicked button takes no focus, so that Space goes on scrolling and does not press it again.
addEventListener("mousedown", (event) => {
  if (!event.target.closest("button")) return;
  event.preventDefault();
  document.activeElement?.blur();
});
addEventListener("keydown", (event) => {
  const action = KEYS[event.key.toLowerCase()];
  if (event.repeat && event.key === "Enter") event.preventDefault();
  if (!action || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const isSelecting = event.key.startsWith("Arrow") && (event.shiftKey || !getSelection().isCollapsed);
  if (isSelecting || byId("zoom").open || event.target.closest("audio, video, table")) return;
  event.preventDefault();
  if (!byId(action).disabled) act(action);
});
load().then(() => setBusy(false)).then(keepLooking);
