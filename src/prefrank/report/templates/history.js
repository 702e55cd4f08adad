// The chart of strength through time. It is drawn in pixels, so that its text keeps its size at any width.
{
  const COLOURS = 8;
  const [LEFT, RIGHT, TOP, BOTTOM] = [44, 14, 10, 26];
  const DAY = 86400000;
  const [legend, tools] = document.querySelectorAll("#history .tools");
  const [menu, addButton, date] = ["select", ".add", "input"].map((part) => tools.querySelector(part));
  const [chart, readout] = ["svg", ".readout"].map((part) => document.querySelector(`#history ${part}`));
  const chosen = new Map();
  const dateOf = (day) => new Date(day * DAY).toISOString().slice(0, 10);
  let [placeOf, dayAt, cursor] = [];

  const add = (tag, attributes, text = "") => {
    const element = chart.appendChild(document.createElementNS(chart.namespaceURI, tag));
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.textContent = text;
    return element;
  };

  const dateTicks = (first, last, most) => {
    const year = (day) => 1970 + day / 365.2425;
    if (last - first > 365 * 2.2) {
      const steps = Math.min(most, year(last) - year(first));
      return roundTicks(year(first), year(last), steps, (year(last) - year(first)) / steps > 10 ? [1, 2, 2.5, 5, 10] : undefined)
        .map((whole) => [Date.UTC(whole) / DAY, whole]);
    }
    return roundTicks(first, last, Math.max(1, Math.min(most / 2, last - first))).map((day) => [day, dateOf(day)]);
  };

  // Each chosen item's latest score up to the end of the day in the box, the highest first.
  const read = () => {
    const day = Date.parse(date.value) / DAY;
    const lines = [...chosen].map(([option, { points, colour }]) => ({ option, colour, point: points.findLast(([then]) => !(then >= day + 1)) }));
    lines.sort((a, b) => !a.point - !b.point || (a.point ? b.point[1] - a.point[1] : 0));
    readout.replaceChildren(...lines.map(({ option, colour, point }) => {
      const line = Object.assign(document.createElement("li"), { className: `colour-${colour}` });
      line.appendChild(document.createElement("bdi")).textContent = option.textContent;
      line.append(point ? `: ${point[1]}${point[2] ? ` ± ${point[2]}` : ""}, ` : ": no result yet");
      if (point) line.appendChild(document.createElement("span")).textContent = `on ${dateOf(point[0])}`;
      return line;
    }));
    for (const end of ["x1", "x2"]) cursor?.setAttribute(end, Number.isNaN(day) ? -1 : placeOf(day));
  };

  const draw = () => {
    if (chart.clientWidth < 2 * (LEFT + RIGHT)) return;
    chart.replaceChildren();
    const points = [...chosen.values()].flatMap((track) => track.points);
    if (!points.length) return read();
    const [width, height] = [chart.clientWidth, chart.clientWidth < 500 ? 260 : 360];
    chart.setAttribute("viewBox", `0 0 ${width} ${height}`);
    const range = (values) => [Math.min(...values) - 0.01, Math.max(...values) + 0.01];
    const [first, last] = range(points.map(([day]) => day));
    const [low, high] = range(points.flatMap(([, score, margin]) => [score - margin, score + margin]));
    const x = (day) => (LEFT + (width - LEFT - RIGHT) * (day - first) / (last - first)).toFixed(1);
    const y = (score) => (TOP + (height - TOP - BOTTOM) * (high - score) / (high - low)).toFixed(1);
    for (const tick of roundTicks(low, high, 7)) {
      add("line", { x1: LEFT, x2: width - RIGHT, y1: y(tick), y2: y(tick) });
      add("text", { x: LEFT - 6, y: y(tick), dy: 4, "text-anchor": "end" }, tick);
    }
    for (const [day, label] of dateTicks(first, last, Math.min((width - LEFT - RIGHT) / 36, 12))) {
      add("line", { x1: x(day), x2: x(day), y1: TOP, y2: height - BOTTOM });
      add("text", { x: x(day), y: height - 8, "text-anchor": x(day) > width - 3.5 * `${label}`.length ? "end" : "middle" }, label);
    }
    for (const { points, colour } of chosen.values()) {
      const edge = (sign) => points.map(([day, score, margin]) => `${x(day)},${y(score + sign * margin)}`);
      add("polygon", { class: `colour-${colour}`, points: [...edge(1), ...edge(-1).reverse()].join(" ") });
      // The repeated point makes a dot of an item that played only once.
      add("polyline", { class: `colour-${colour}`, points: [...edge(0), edge(0).at(-1)].join(" ") });
    }
    cursor = add("line", { class: "cursor", y1: TOP, y2: height - BOTTOM });
    placeOf = x;
    dayAt = (place) => first + (last - first) * Math.min(Math.max((place - LEFT) / (width - LEFT - RIGHT), 0), 1);
    read();
  };

  const drop = (option) => {
    chosen.get(option).button.remove();
    chosen.delete(option);
    option.disabled = false;
  };

  const choose = (option) => {
    if (chosen.size === COLOURS) drop(chosen.keys().next().value);
    const used = [...chosen.values()].map((track) => track.colour);
    const colour = [...Array(COLOURS).keys()].find((number) => !used.includes(number));
    const button = legend.appendChild(document.createElement("button"));
    button.className = `colour-${colour}`;
    button.appendChild(document.createElement("bdi")).textContent = option.textContent;
    button.title = "Take off the chart";
    button.addEventListener("click", () => { drop(option); draw(); });
    option.disabled = true;
    const points = option.dataset.points.split(" ").map((point) => point.split(",").map(Number));
    chosen.set(option, { colour, button, points });
  };

  const addSelected = () => {
    if (menu.selectedIndex > 0) choose(menu.selectedOptions[0]);
    menu.selectedIndex = 0;
    addButton.hidden = true;
    draw();
  };

  // Each letter typed into a menu changes its choice, so a typed choice waits for Enter or the button.
  let isTyping = false;
  menu.addEventListener("keydown", () => (isTyping = true));
  menu.addEventListener("pointerdown", () => (isTyping = false));
  menu.addEventListener("change", () => (isTyping ? (addButton.hidden = false) : addSelected()));
  menu.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || menu.selectedIndex < 1) return;
    event.preventDefault();
    addSelected();
  });
  addButton.addEventListener("click", addSelected);
  date.addEventListener("input", read);
  for (const kind of ["pointerdown", "pointermove"]) {
    chart.addEventListener(kind, (event) => {
      if (!dayAt) return;
      date.value = dateOf(dayAt(event.clientX - chart.getBoundingClientRect().left));
      read();
    });
  }
  addEventListener("resize", draw);
  const options = [...menu.options].slice(1);
  options.slice(0, 4).forEach(choose);
  menu.append(...options.sort((a, b) => a.text.localeCompare(b.text, undefined, { numeric: true })));
  menu.selectedIndex = 0;
  tools.hidden = false;
  draw();
}
