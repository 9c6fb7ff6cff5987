import { count, duration, find, html, svg } from "./dom.js";
import { box, layOut, pathOf } from "./layout.js";

const diagram = find("#diagram");
let drawnEdges;

function put(element, x, y) {
  Object.assign(element.style, { left: `${x}px`, top: `${y}px` });
  return element;
}

function drawNode(node, onTap) {
  const kind = [node.id === node.kind ? "" : node.kind, node.role === "step" ? "" : node.role.replace("_", " ")];
  const button = html(
    "button",
    { class: `node ${node.role}`, title: [`line ${node.line}`, node.detail].filter(Boolean).join(": "), "aria-pressed": false },
    html("span", {}, html("b", {}, node.id), html("small", {}, kind.join(" ").trim())),
    html("code", {}, node.detail ?? ""),
    html("span", { class: "numbers" }),
  );
  button.disabled = node.role === "interceptor";
  button.onclick = () => {
    for (const other of diagram.querySelectorAll(".node")) other.ariaPressed = other === button;
    onTap(node);
  };
  Object.assign(button.style, { width: `${box.width}px`, height: `${box.height}px` });
  return button;
}

// drawLabels names each edge's condition where it enters the next row. Edges that meet there share a label.
function drawLabels(edges) {
  return [...Map.groupBy(edges.filter((edge) => edge.label), (edge) => edge.way[1])].map(([spot, meeting]) => {
    const text = [...new Set(meeting.map((edge) => edge.label))].join(", ");
    const label = put(html("code", { class: "condition", title: text }, text), spot.x, spot.y);
    label.style.maxWidth = `${spot.width + 12}px`;
    return label;
  });
}

// drawDiagram draws what never changes in a pipeline.
export function drawDiagram(pipeline, onTap) {
  const { width, height, spots, edges } = layOut(pipeline);
  drawnEdges = edges;
  Object.assign(diagram.style, { width: `${width}px`, height: `${height}px` });
  diagram.replaceChildren(
    svg("svg", { width, height, "aria-hidden": true }, ...edges.map(({ way }) => svg("path", { d: pathOf(way) }))),
    ...drawLabels(edges),
    ...pipeline.nodes.map((node, i) => put(drawNode(node, onTap), spots[i].x - box.width / 2, spots[i].y)),
  );
}

function noteOn(node, rate) {
  if (rate.retries > 0) return html("small", { class: "bad" }, "retrying");
  if (node.errors > 0) return html("small", { class: "bad" }, `${count(node.errors)} failed`);
  if (node.late > 0) return html("small", { class: "bad" }, `${count(node.late)} late`);
  if (node.guarantee) return html("small", { title: node.why ?? "" }, node.guarantee.replaceAll("_", " "));
  return html("small", {}, rate.in > 0 && rate.seconds > 0 ? `${duration(rate.seconds / rate.in)} each` : "");
}

// showRates takes, for each node, how fast each of its counts grows.
export function showRates({ nodes }, rates) {
  diagram.querySelectorAll(".numbers").forEach((container, i) => {
    container.replaceChildren(html("strong", {}, `${count(rates[i].out)}/s`), noteOn(nodes[i], rates[i]));
  });
  diagram.querySelectorAll("path").forEach((path, i) => {
    const { from, to } = drawnEdges[i];
    path.classList.toggle("flowing", rates[from]?.out !== 0 && rates[to]?.in !== 0); // a junction has no rates
  });
}
