import { cell, find, html, showRows, timeOfDay } from "./dom.js";

// Redrawing the same errors would undo a selection of their text.
let drawn;

// rowOf shows the newest of some like lines, and how many they stand for.
function rowOf(lines) {
  const [{ time, level, msg, pipeline, times, cause, ...details }] = lines;
  const total = lines.reduce((sum, line) => sum + (line.times ?? 1), 0);
  const repeats = total > 1 ? html("mark", {}, `× ${total.toLocaleString()}`) : "";
  const text = cause ?? Object.entries(details).map(([name, value]) => `${name}=${value}`).join(" ");
  return html("tr", {}, cell("faint", timeOfDay(time)), cell("", html("b", {}, msg), repeats, html("small", {}, text)));
}

// showErrors takes lines of the log, the newest first.
export function showErrors(log, pipeline) {
  const lines = log.filter((line) => (line.pipeline ?? pipeline.name) === pipeline.name);
  if (JSON.stringify(lines) === drawn) return;
  drawn = JSON.stringify(lines);
  // Causes that differ only in their numbers, such as offsets, are alike.
  const kinds = Map.groupBy(lines, ({ time, times, cause = "", ...rest }) => JSON.stringify([rest, cause.replace(/\b\w*\d\w*\b/g, "")]));
  showRows(find("#errors"), [...kinds.values()].map(rowOf), lines.length ? "" : "None.");
}
