import { ask, wholeName } from "./api.js";
import { cell, find, html, showNote, showRows, timeOfDay } from "./dom.js";

const card = find("#jobs");
const limit = 100;
// Listing reads through the queue, so it is done only after a failure, and not often.
const restTime = 5000;
let shown = { sources: [] };

function rowOf(source, job) {
  const retry = html("button", { type: "button" }, "Retry");
  retry.onclick = async () => {
    retry.disabled = true;
    try {
      await ask(`jobs/${job.id}/retry`, { source }, { method: "POST" });
      retry.textContent = "Queued";
    } catch (error) {
      retry.disabled = false;
      showNote(card, error);
    }
  };
  return html(
    "tr",
    {},
    cell("faint", html("time", { title: job.finished }, timeOfDay(job.finished))),
    cell("data key", job.id, html("small", {}, job.method ?? "")),
    cell("", job.error),
    cell("faint", job.expires ? "in dead_letter" : retry),
  );
}

async function list() {
  const listing = shown;
  listing.restsUntil = Infinity;
  try {
    const lists = await Promise.all(
      listing.sources.map(async (source) => {
        const jobs = await (await ask("jobs", { source, state: "failed", limit })).json();
        return jobs.map((job) => rowOf(source, job));
      }),
    );
    const more = lists.some((rows) => rows.length === limit) ? 'There may be older ones; "pipectl jobs" lists all.' : "";
    if (listing === shown) showRows(card, lists.flat(), lists.flat().length ? more : "None.");
  } catch (error) {
    listing.errors = undefined;
    if (listing === shown) showRows(card, [], error);
  }
  listing.restsUntil = Date.now() + restTime;
}

card.querySelector("button").onclick = list;

export function offerJobs(pipeline) {
  shown = { sources: pipeline.nodes.filter((node) => node.queue).map((node) => wholeName(pipeline, node)), restsUntil: 0 };
  card.hidden = shown.sources.length === 0;
  showRows(card, []);
}

// followJobs lists again after a record has failed, and once more after the
// next commit, by which its job is stored as failed.
export function followJobs({ totals }) {
  if (card.hidden || Date.now() < shown.restsUntil) return;
  const failed = totals.record_errors_total !== shown.errors;
  if (failed || (shown.unsettled && totals.commits_total !== shown.commits)) {
    Object.assign(shown, { errors: totals.record_errors_total, commits: totals.commits_total, unsettled: failed });
    list();
  }
}
