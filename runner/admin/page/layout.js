// Placing a pipeline's nodes in rows, from the sources down to the sinks.

export const box = { width: 212, height: 76 };
const gap = { across: 16, down: 28, labelled: 52 };
// A lane is the room in a row for an edge that passes it.
const laneWidth = { bare: 40, labelled: 130 };

// withJunction has several branches meet in one point before they part for
// several sinks, where each would else have an edge to each. The point is the last node.
function withJunction(nodes, edges) {
  const parting = [...Map.groupBy(edges.filter((edge) => edge.parts), (edge) => edge.to).values()];
  if (parting.length < 2 || parting[0].length < 2) return [nodes, edges];
  const point = nodes.length;
  const branchOf = ({ label = "", when }) => (when ? label.slice(0, Math.max(label.length - `; ${when}`.length, 0)) : label);
  return [
    [...nodes, { role: "junction" }],
    [
      ...edges.filter((edge) => !edge.parts),
      ...parting[0].map((edge) => ({ from: edge.from, to: point, label: branchOf(edge) })),
      ...parting.map(([edge]) => ({ from: point, to: edge.to, label: edge.when })),
    ],
  ];
}

function rowsOf(nodes, edges) {
  const rows = [];
  const rowOf = (i) => (rows[i] ??= feeders(i).length ? Math.max(...feeders(i).map(rowOf)) + 1 : startOf(i));
  const feeders = (i) => edges.filter((edge) => edge.to === i).map((edge) => edge.from);
  // No edge leads to the dead letters, which go below the sinks.
  const startOf = (i) => (nodes[i].role === "source" ? 0 : Math.max(...nodes.map((node, j) => (node.role === "sink" ? rowOf(j) : 0))) + 1);
  return nodes.map((_, i) => rowOf(i));
}

// layOut returns the middle and top of each node, and the edges with their ways.
export function layOut(pipeline) {
  const [nodes, edges] = withJunction(pipeline.nodes, pipeline.edges);
  const rows = [];
  const place = (row, { width, height }) => {
    const spot = { row, width, height, above: [] };
    (rows[row] ??= []).push(spot);
    return spot;
  };
  const spots = rowsOf(nodes, edges).map((row, i) => place(row, nodes[i].role === "junction" ? { width: laneWidth.labelled, height: 0 } : box));
  const ways = edges.map((edge, order) => {
    const way = [spots[edge.from]];
    for (let row = way[0].row + 1; row < spots[edge.to].row; row++) {
      way.push(place(row, { width: edge.label ? laneWidth.labelled : laneWidth.bare, height: 0 }));
    }
    way.push(spots[edge.to]);
    way.slice(1).forEach((spot, i) => spot.above.push({ spot: way[i], order }));
    way[1].labelled ||= Boolean(edge.label);
    return { ...edge, way };
  });

  const widthOf = (row) => row.reduce((sum, spot) => sum + spot.width + gap.across, -gap.across);
  const width = Math.max(...rows.map(widthOf));
  // Each spot goes below those that feed it, which keeps edges from crossing.
  const pull = ({ above }) => above.reduce((sum, { spot, order }) => sum + spot.x + order / 1000, 0) / (above.length || 1);
  let bottom = -gap.down;
  for (const row of rows) {
    const y = bottom + (row.some((spot) => spot.labelled) ? gap.labelled : gap.down);
    bottom = y + Math.max(...row.map((spot) => spot.height));
    let left = (width - widthOf(row)) / 2;
    for (const spot of row.toSorted((a, b) => pull(a) - pull(b))) {
      Object.assign(spot, { x: left + spot.width / 2, y, bottom });
      left += spot.width + gap.across;
    }
  }
  return { width, height: bottom, spots, edges: ways };
}

// pathOf returns an SVG path along a way.
export function pathOf(way) {
  return way.slice(1).reduce((path, to, i) => {
    const from = way[i];
    const middle = (from.bottom + to.y) / 2;
    return `${path} V${from.bottom} C${from.x},${middle} ${to.x},${middle} ${to.x},${to.y}`;
  }, `M${way[0].x},${way[0].bottom}`);
}
