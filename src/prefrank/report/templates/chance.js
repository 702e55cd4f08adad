// The chance of any item against any other. report/matchups.py describes the numbers that the page holds for it.
{
  const box = document.querySelector("#chance");
  const inputs = [...box.querySelectorAll("input")];
  const rows = rowsOf.get(document.querySelector("#ranking [data-page]"));
  const { groups, table, scores, variances, curve, step, verbs } = JSON.parse(box.dataset.model);
  const ranked = rows.slice(0, groups.length);

  // The first item's chances of a win and of a tie. It must come later in the ranking than the second.
  const chancesOf = (a, b) => {
    if (table !== undefined) return [0, 2].map((part) => parseInt(table.substr(2 * (a * (a - 1) + 2 * b) + part, 2), 36) / 1000);
    const gap = (scores[a] - scores[b]) / Math.sqrt(1 + (Math.PI / 8) * (variances[a] + variances[b]));
    const place = Math.min(Math.max(gap / step + (curve.length - 1) / 2, 0), curve.length - 1.000001);
    const [below, above] = curve.slice(Math.floor(place));
    return below.map((chance, part) => chance + (place % 1) * (above[part] - chance));
  };

  const percent = (chance) => {
    const [least, places] = table === undefined ? [0.01, 0] : [0.001, 1];
    if (chance < least) return `under ${100 * least}%`;
    return chance > 1 - least ? `over ${100 - 100 * least}%` : `${(100 * chance).toFixed(places)}%`;
  };

  const named = (row) => Object.assign(document.createElement("bdi"), { textContent: row.names[0] });

  const rowIn = (input) => {
    if (input.row?.names[0] === input.value) return input.row;
    const { found, whole } = matching(ranked, input.value);
    const offered = [...new Set([...whole, ...found.slice(0, 20)])];
    input.list.replaceChildren(...offered.map((row) => new Option(row.names[0])));
    return (input.row = input.value.trim() ? whole.find((row) => row.names[0] === input.value) ?? offered[0] : undefined);
  };

  const answer = () => {
    const [a, b] = inputs.map(rowIn);
    const [output, split] = [box.querySelector("output"), box.querySelector(".split")];
    split.hidden = true;
    if (!a || !b || a === b) return output.replaceChildren("Name two different items from the ranking.");
    if (groups[a.position] !== groups[b.position]) {
      return output.replaceChildren(named(a), " and ", named(b), " are in groups that never meet, so the evidence holds no chance for them.");
    }
    const [later, tie] = chancesOf(Math.max(a.position, b.position), Math.min(a.position, b.position));
    const [win, loss] = a.position > b.position ? [later, 1 - later - tie] : [1 - later - tie, later];
    const middle = verbs.tie ? `, ${verbs.tie} ${percent(tie)},` : "";
    output.replaceChildren(named(a), ` ${verbs.win} ${percent(win)} of the time${middle} and `, named(b), ` ${verbs.win} ${percent(loss)}.`);
    [win, tie, loss].forEach((chance, at) => (split.children[at].style.width = `${100 * chance}%`));
    split.hidden = false;
  };

  inputs.forEach((input, at) => {
    Object.assign(input, { row: ranked[at], value: ranked[at].names[0] });
    input.addEventListener("input", answer);
    input.addEventListener("focus", () => input.select());
  });
  box.hidden = false;
  answer();
}
