// Draws the graph of a job as SVG: its stages from left to right, each with its RDDs from top to
// bottom.

const NODE = { width: 196, height: 40, across: 10, down: 16 };
const BOX = { head: 34, margin: 12, across: 52, down: 18 };

// Groups stages or RDDs into layers, each item one layer after its deepest parent. `items` must
// have parents before their children.
function layers(items) {
  const depths = new Map();
  const result = [];
  for (const item of items) {
    const depth = item.parents.reduce((most, id) => Math.max(most, (depths.get(id) ?? -1) + 1), 0);
    depths.set(item.id, depth);
    (result[depth] ??= []).push(item);
  }
  return result;
}

// Gives each operation that Python has fused into an RDD a box of its own, before the RDD's.
function withSteps(rdd) {
  const last = rdd.steps.at(-1);
  const steps = last?.operation === rdd.operation && last.site === rdd.site ? rdd.steps.slice(0, -1) : rdd.steps;
  const parentsOf = (at) => (at === 0 ? rdd.parents : [`${rdd.id}.${at - 1}`]);
  return [
    ...steps.map((step, at) => ({ ...step, id: `${rdd.id}.${at}`, parents: parentsOf(at), partitions: rdd.partitions, fusedInto: rdd.id })),
    { ...rdd, parents: parentsOf(steps.length) },
  ];
}

// The ids of the RDDs that the stage need not compute, because an RDD after them is cached.
function spared(rdds) {
  const needed = new Set([rdds.at(-1)?.id]);
  for (const rdd of [...rdds].reverse()) {
    if (needed.has(rdd.id) && !rdd.from_cache) rdd.parents.forEach((id) => needed.add(id));
  }
  return new Set(rdds.map((rdd) => rdd.id).filter((id) => !needed.has(id)));
}

function placeStage(stage, x, y) {
  const rows = layers(stage.rdds);
  const span = (nodes) => nodes * (NODE.width + NODE.across) - NODE.across;
  const width = span(Math.max(1, ...rows.map((row) => row.length))) + 2 * BOX.margin;
  const nodes = new Map();
  rows.forEach((row, depth) => row.forEach((rdd, at) => nodes.set(rdd.id, {
    rdd,
    x: x + (width - span(row.length)) / 2 + at * (NODE.width + NODE.across),
    y: y + BOX.head + depth * (NODE.height + NODE.down),
  })));
  const foot = stage.omitted_rdds ? 16 : 0;
  return { stage, nodes, x, y, width, height: BOX.head + rows.length * (NODE.height + NODE.down) + foot };
}

function drawRdd({ rdd, x, y }, isSpared, writesShuffle) {
  const mark = rdd.from_cache ? "from cache" : rdd.storage_level ? "cached" : writesShuffle ? "shuffle" : "";
  const name = rdd.name ? `${rdd.name}: ${rdd.operation}` : rdd.operation;
  const kind = ["rdd", rdd.storage_level && "cached", isSpared && "skipped"].filter(Boolean);
  return svg("g", { class: kind.join(" ") },
    svg("title", {}, `${"fusedInto" in rdd ? `Part of RDD ${rdd.fusedInto}` : `RDD ${rdd.id}`}, ${name} at ${rdd.site}, ${plural(rdd.partitions, "partition")}`),
    svg("rect", { x, y, width: NODE.width, height: NODE.height, rx: 5 }),
    svg("text", { x: x + 8, y: y + 16, class: "name" }, cut(name, 24)),
    svg("text", { x: x + 8, y: y + 32 }, cut(rdd.site.split("/").at(-1), mark ? 16 : 26)),
    svg("text", { x: x + NODE.width - 8, y: y + 32, "text-anchor": "end", class: "mark" }, mark));
}

// A stage that earlier runs have finished does not run, as a skipped one does not.
const stateOf = (stage) => (stage.state === "skipped" && stage.resumed_tasks > 0 ? "resumed" : stage.state);

function drawStage({ stage, nodes, x, y, width, height }, address) {
  const skipped = spared(stage.rdds);
  const last = stage.rdds.at(-1);
  const omitted = stage.omitted_rdds ? `${plural(stage.omitted_rdds, "earlier RDD")} not shown` : "";
  return svg("g", { class: `stage ${stage.state}` },
    svg("rect", { x, y, width, height, rx: 8 }),
    svg("a", { href: address }, svg("text", { x: x + BOX.margin, y: y + 21 }, `Stage ${stage.id}`)),
    svg("text", { x: x + width - BOX.margin, y: y + 21, "text-anchor": "end", class: "state" }, stateOf(stage)),
    svg("text", { x: x + BOX.margin, y: y + height - 10 }, omitted),
    [...nodes.values()].map((node) =>
      drawRdd(node, skipped.has(node.rdd.id), stage.writes_shuffle && node.rdd === last)));
}

function drawEdges(box, writers) {
  const path = (kind, d) => svg("path", { class: kind, d, "marker-end": "url(#arrow)" });
  return [...box.nodes.values()].map((to) => to.rdd.parents.map((id) => {
    const narrow = box.nodes.get(id);
    if (narrow) {
      const middle = NODE.width / 2;
      return path("narrow", `M${narrow.x + middle},${narrow.y + NODE.height} L${to.x + middle},${to.y}`);
    }
    const from = writers.get(id);
    if (!from) return null;
    const [x1, y1, y2] = [from.x + NODE.width, from.y + NODE.height / 2, to.y + NODE.height / 2];
    return path("shuffle", `M${x1},${y1} C${x1 + 50},${y1} ${to.x - 50},${y2} ${to.x},${y2}`);
  }));
}

function stageGraph(stages, addressOf) {
  const boxes = [];
  let [x, height] = [1, 0];
  for (const column of layers(stages)) {
    let [y, width] = [1, 0];
    for (const stage of column) {
      const box = placeStage({ ...stage, rdds: stage.rdds.flatMap(withSteps) }, x, y);
      boxes.push(box);
      y += box.height + BOX.down;
      width = Math.max(width, box.width);
    }
    x += width + BOX.across;
    height = Math.max(height, y - BOX.down + 2);
  }
  const writers = new Map(boxes.flatMap((box) => [...box.nodes].slice(-1)));
  const arrow = svg("marker", { id: "arrow", refX: 6, refY: 3, markerWidth: 6, markerHeight: 6, orient: "auto" },
    svg("path", { d: "M0,0 L6,3 L0,6 z" }));
  return scrolling(svg("svg", { class: "graph", width: x - BOX.across + 2, height, role: "group", "aria-label": "Stage graph" },
    arrow,
    boxes.map((box) => drawStage(box, addressOf(box.stage))),
    boxes.map((box) => drawEdges(box, writers))));
}
