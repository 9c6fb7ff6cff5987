import { ask, lines, textOf, wholeName } from "./api.js";
import { cell, find, html, showNote, showRows } from "./dom.js";

const card = find("#tap");
const button = card.querySelector("button");
const keptRows = 100;
let watching = new AbortController();

function rowOf(record) {
  const headers = (record.headers ?? []).map(([name, value]) => html("small", {}, `${name}: ${value ?? "nil"}`));
  return html(
    "tr",
    {},
    cell("faint", html("span", { title: record.timestamp }, record.from.replace(/^topic (.*), partition (\d+), offset /, "$1:$2:"))),
    cell("data key", textOf(record, "key")),
    cell("data", textOf(record, "value"), ...headers),
  );
}

export function closeTap() {
  watching.abort();
  card.hidden = true;
}

export async function openTap(pipeline, node) {
  watching.abort();
  const { signal } = (watching = new AbortController());
  const offerResume = () => Object.assign(button, { textContent: "Resume", onclick: () => openTap(pipeline, node) });
  Object.assign(button, {
    textContent: "Pause",
    onclick: () => {
      watching.abort();
      offerResume();
    },
  });
  card.hidden = false;
  card.querySelector("small").textContent = `a sample of what ${["source", "step"].includes(node.role) ? "leaves" : "reaches"} ${node.id}`;
  let rows = [];
  showRows(card, rows, "Waiting for a record…");
  card.scrollIntoView({ block: "nearest" });
  try {
    for await (const line of lines(await ask("tap", { step: wholeName(pipeline, node), rate: 5, as: "text" }, { signal }))) {
      rows = [rowOf(JSON.parse(line)), ...rows.slice(0, keptRows - 1)];
      showRows(card, rows);
    }
    showNote(card, "The run has ended.");
  } catch (error) {
    if (signal.aborted) return;
    showNote(card, error);
  }
  offerResume();
}
