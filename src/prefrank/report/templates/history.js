// The chart of strength through time. It is drawn in pixels, so that its text keeps its size at any width.
{
  const COLOURS = 8;
  const [LEFT, RIGHT, TOP, BOTTOM] = [44, 14, 10, 26];
  const DAY = 86400000;
  const tools = document.querySelector("#history .tools");
  const menu = tools.querySelector("select");
  const chart = document.querySelector("#history svg");
  const chosen = new Map();

  const add = (tag, attributes, text = "") => {
    const element = chart.appendChild(document.createElementNS(chart.namespaceURI, tag));
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.textContent = text;
  };

  const dateTicks = (first, last, most) => {
    const year = (day) => 1970 + day / 365.2425;
    if (last - first > 365 * 2.2) {
      return roundTicks(year(first), year(last), Math.min(most, year(last) - year(first)))
        .map((whole) => [Date.UTC(whole) / DAY, whole]);
    }
    return roundTicks(first, last, Math.max(1, Math.min(most / 2, last - first)))
      .map((day) => [day, new Date(day * DAY).toISOString().slice(0, 10)]);
  };

  const draw = () => {
    if (chart.clientWidth < 2 * (LEFT + RIGHT)) return;
    chart.replaceChildren();
    const points = [...chosen.values()].flatMap((track) => track.points);
    if (!points.length) return;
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
    for (const [day, label] of dateTicks(first, last, width / 70)) {
      add("line", { x1: x(day), x2: x(day), y1: TOP, y2: height - BOTTOM });
      add("text", { x: x(day), y: height - 8, "text-anchor": x(day) > width - 40 ? "end" : "middle" }, label);
    }
    for (const { points, colour } of chosen.values()) {
      const edge = (sign) => points.map(([day, score, margin]) => `${x(day)},${y(score + sign * margin)}`);
      add("polygon", { class: `colour-${colour}`, points: [...edge(1), ...edge(-1).reverse()].join(" ") });
      // The repeated point makes a dot of an item that played only once.
      add("polyline", { class: `colour-${colour}`, points: [...edge(0), edge(0).at(-1)].join(" ") });
    }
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
    const button = tools.insertBefore(document.createElement("button"), menu);
    button.className = `colour-${colour}`;
    button.appendChild(document.createElement("bdi")).textContent = option.textContent;
    button.title = "Take off the chart";
    button.addEventListener("click", () => { drop(option); draw(); });
    option.disabled = true;
    const points = option.dataset.points.split(" ").map((point) => point.split(",").map(Number));
    chosen.set(option, { colour, button, points });
  };

  menu.addEventListener("change", () => {
    if (menu.selectedIndex > 0) choose(menu.selectedOptions[0]);
    menu.selectedIndex = 0;
    draw();
  });
  addEventListener("resize", draw);
  [...menu.options].slice(1, 5).forEach(choose);
  tools.hidden = false;
  draw();
}
