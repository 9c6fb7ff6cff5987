import { ask, textOf, wholeName } from "./api.js";
import { cell, find, html, showNote, showRows } from "./dom.js";

const card = find("#state");
const form = card.querySelector("form");
let asking = new AbortController();

export function offerState(pipeline) {
  const steps = pipeline.nodes.filter((node) => node.stateful);
  asking.abort();
  card.hidden = steps.length === 0;
  form.step.hidden = steps.length === 1;
  form.step.replaceChildren(...steps.map((node) => html("option", { value: wholeName(pipeline, node) }, node.id)));
  showRows(card, []);
}

function rowOf(entry) {
  const window = entry.window_start ? [html("small", {}, `${entry.window_start} to ${entry.window_end}`)] : [];
  const value = entry.error ? cell("bad", entry.error) : cell("data", textOf(entry, "value"), ...window);
  return html("tr", {}, cell("data key", textOf(entry, "key")), value);
}

form.onsubmit = async (event) => {
  event.preventDefault();
  asking.abort();
  const { signal } = (asking = new AbortController());
  showNote(card, "Looking…");
  try {
    const response = await ask("state", { step: form.step.value, [form.match.value]: form.key.value, as: "text" }, { signal });
    const { entries, next } = await response.json();
    showRows(card, entries.map(rowOf), next ? "There are more keys; type more of the key." : entries.length ? "" : "No such key has state.");
  } catch (error) {
    if (!signal.aborted) showRows(card, [], error);
  }
};
