import { ask, hasToken, setToken } from "./api.js";
import { drawDiagram, showRates } from "./diagram.js";
import { bytes, count, find, html } from "./dom.js";
import { showErrors } from "./errors.js";
import { History } from "./history.js";
import { followJobs, offerJobs } from "./jobs.js";
import { drawPlot } from "./plot.js";
import { offerState } from "./state.js";
import { closeTap, openTap } from "./tap.js";

const pollTime = 1000;
let status;
let histories;
// drawn is the name of the pipeline in the diagram.
let drawn;

function choose(pipeline) {
  drawn = pipeline.name;
  document.title = `${pipeline.name} · pipectl`;
  find("#pipelines").replaceChildren(
    ...status.pipelines.map(({ name }) => html("a", { href: `#${name}`, "aria-current": name === drawn }, name)),
  );
  drawDiagram(pipeline, (node) => openTap(pipeline, node));
  closeTap();
  offerState(pipeline);
  offerJobs(pipeline);
}

function showPhase(phase) {
  Object.assign(find("#phase"), { textContent: phase, className: phase });
  find("main").classList.toggle("stale", phase === "unreachable");
}

function showTotals({ nodes, totals }) {
  const leaving = (role) => nodes.reduce((sum, node) => sum + (node.role === role ? node.out : 0), 0);
  const tiles = [
    ["Read", leaving("source")],
    ["Written", leaving("sink")],
    ["Failed", totals.record_errors_total, "bad"],
    ["Late", totals.late_records_total, "bad"],
    ["Commits", totals.commits_total],
    ["Aborts", totals.aborts_total, "bad"],
    ["Plugin restarts", totals.plugin_restarts_total, "bad"],
    ["State", totals.state_bytes || undefined, "", bytes],
  ].filter(([, n]) => n !== undefined);
  find("#totals").replaceChildren(
    ...tiles.map(([name, n, tone = "", write = count]) =>
      html("div", {}, html("dt", {}, name), html("dd", { class: n > 0 ? tone : "", title: n.toLocaleString() }, write(n))),
    ),
  );
}

function render() {
  if (!status) return;
  const pipeline = status.pipelines.find(({ name }) => `#${name}` === location.hash) ?? status.pipelines[0];
  const { points, rates } = histories.get(pipeline.name);
  if (pipeline.name !== drawn) choose(pipeline);
  showRates(pipeline, rates);
  showTotals(pipeline);
  showErrors(status.errors ?? [], pipeline);
  followJobs(pipeline);
  const lags = ["offsets", "jobs"].filter((name) => points.some((point) => point[name] !== undefined));
  find("#lag-card").hidden = lags.length === 0;
  drawPlot(find("#throughput"), points, ["read", "written"]);
  drawPlot(find("#lag"), points, lags);
  return pipeline;
}

function accept(next) {
  if (next.started !== status?.started) {
    histories = new Map(next.pipelines.map(({ name }) => [name, new History()]));
    drawn = undefined;
  }
  status = next;
  for (const pipeline of status.pipelines) histories.get(pipeline.name).add(status.time, pipeline);
  find("#version").textContent = status.version.split(" ")[0];
  find("#metrics-link").hidden = hasToken(); // a link cannot carry it
  find("main").hidden = false;
  showPhase(render().phase);
}

async function poll() {
  try {
    accept(await (await ask("status", {}, { signal: AbortSignal.timeout(10_000) })).json());
  } catch (error) {
    if (error.status === 401) {
      find("main").hidden = true;
      find("#login").hidden = false;
      find("#login .note").textContent = hasToken() ? "That is not the token." : "";
      return;
    }
    showPhase("unreachable");
    console.warn(error);
  }
  setTimeout(poll, pollTime);
}

find("#login").onsubmit = (event) => {
  event.preventDefault();
  setToken(event.target.token.value.trim());
  event.target.hidden = true;
  event.target.reset();
  poll();
};
addEventListener("hashchange", render);
addEventListener("resize", render);
poll();
