import { count, html, svg, timeOfDay } from "./dom.js";

const height = 130;
const margin = { top: 8, right: 6, bottom: 20, left: 42 };
const shortestSpan = 30_000;

// roundUp returns a top for the scale whose half is round too.
function roundUp(n) {
  const power = 10 ** Math.floor(Math.log10(n));
  return [1, 2, 3, 4, 6, 8, 10].find((step) => step * power >= n) * power;
}

// drawPlot draws, for each of names, that field of the points over their time.
export function drawPlot(container, points, names) {
  const width = container.clientWidth;
  const latest = points.at(-1);
  const end = latest?.time ?? Date.now();
  const start = Math.min(points[0]?.time ?? end, end - shortestSpan);
  const top = roundUp(Math.max(2, ...points.flatMap((point) => names.map((name) => point[name] ?? 0))));
  const x = (time) => margin.left + ((time - start) / (end - start)) * (width - margin.left - margin.right);
  const y = (n) => height - margin.bottom - (n / top) * (height - margin.top - margin.bottom);

  const picture = svg("svg", { width, height, "aria-hidden": true });
  for (const n of [0, top / 2, top]) {
    picture.append(
      svg("line", { x1: x(start), x2: x(end), y1: y(n), y2: y(n) }),
      svg("text", { x: margin.left - 8, y: y(n) + 4, "text-anchor": "end" }, count(n)),
    );
  }
  picture.append(
    svg("text", { x: x(start), y: height - 4 }, timeOfDay(start)),
    svg("text", { x: x(end), y: height - 4, "text-anchor": "end" }, timeOfDay(end)),
  );
  for (const name of names) {
    const known = points.filter((point) => point[name] !== undefined);
    if (known.length < 2) continue;
    const line = known.map((point) => `${x(point.time)},${y(point[name])}`).join(" ");
    picture.append(
      svg("polygon", { class: name, points: `${x(known[0].time)},${y(0)} ${line} ${x(known.at(-1).time)},${y(0)}` }),
      svg("polyline", { class: name, points: line }),
    );
  }
  const legend = names.map((name) =>
    html("span", { class: name }, `${name} `, html("b", {}, latest?.[name] === undefined ? "–" : count(latest[name]))),
  );
  container.replaceChildren(html("p", { class: "legend" }, ...legend), picture);
}
