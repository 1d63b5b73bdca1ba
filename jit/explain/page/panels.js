// The lists beside the drawing: an index or the results of a search, and the details of what is chosen.

const ROWS_AT_ONCE = 25;
const $ = (id) => document.getElementById(id);
const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
const milliseconds = (ms) => (ms === undefined ? "" : `${ms.toPrecision(3)} ms`);

function html(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// Links the data's nodes, clusters, kernels and reasons to each other.
function link(data) {
  const clusters = data.clusters.map((cluster) => ({ ...cluster, kind: "cluster", members: [] }));
  const nodes = data.vertices.map(([name, op, cluster, refusal]) => ({
    kind: "node", name, op, cluster: clusters[cluster] ?? null, reason: data.refusals[refusal]?.reason,
    readers: [], kernels: [],
  }));
  const byName = new Map(nodes.map((node) => [node.name, node]));
  data.vertices.forEach(([, , , , inputs, after], i) => {
    const node = Object.assign(nodes[i], { inputs: inputs.map((n) => nodes[n]), after: after.map((n) => nodes[n]) });
    for (const input of node.inputs) input.readers.push(node);
    node.cluster?.members.push(node);
  });
  const find = (names) => names.map((name) => byName.get(name)).filter(Boolean);
  for (const cluster of clusters) {
    for (const kernel of cluster.kernels) Object.assign(kernel, { kind: "kernel", members: find(kernel.nodes) });
  }
  // Without times, a kernel's work stands in for them.
  const cost = (kernel) => kernel.ms ?? kernel.flops + kernel.bytes;
  const kernels = clusters.flatMap((cluster) => cluster.kernels).sort((a, b) => cost(b) - cost(a));
  for (const kernel of kernels) {
    kernel.share = cost(kernel) / (cost(kernels[0]) || 1);
    for (const node of kernel.members) {
      node.kernels.push(kernel);
      node.heat = Math.max(node.heat ?? 0, kernel.share);
    }
  }
  const reasons = data.reasons.map((group) => ({ ...group, kind: "reason", members: find(group.nodes) }));
  return { ir: new Map(Object.entries(data.ir)), nodes, clusters, kernels, reasons };
}

// Weights and constants are most of a graph's nodes, and tell least.
function isLeaf(node) {
  if (node.op === "Identity") return node.inputs[0]?.op === "Const";
  return ["Const", "VarHandleOp", "VariableV2", "ReadVariableOp", "NoOp"].includes(node.op);
}

const timeOf = (kernels) => (kernels[0]?.ms === undefined ? undefined : total(kernels, (kernel) => kernel.ms));

const LABELS = {
  node: (node) => [short(node.name), node.op],
  cluster: ({ name, members, kernels }) => [`${name}: ${count(members.length, "node")}`, milliseconds(timeOf(kernels))],
  kernel: ({ kernel, name, ms }) => [kernel.slice(name.length + 1).replace(/ from node .*/s, ""), milliseconds(ms)],
  reason: (group) => [group.reason, String(group.count)],
};

function row(subject) {
  const cells = LABELS[subject.kind](subject).map((text) => html("span", {}, text));
  const button = html("button", { className: `row ${subject.kind}-row` }, ...cells);
  button.onclick = () => choose(subject, true);
  if (subject.share) button.style.setProperty("--share", `${100 * subject.share}%`);
  return button;
}

// A long list grows on request, so that none takes long to show.
function section(title, subjects) {
  if (subjects.length === 0) return "";
  const list = html("section", {}, html("h2", {}, `${title} (${subjects.length.toLocaleString("en")})`));
  const extend = (from, to) => {
    list.append(...subjects.slice(from, to).map(row));
    if (to >= subjects.length) return;
    const more = html("button", { className: "row more" }, "Show more");
    more.onclick = () => {
      more.remove();
      extend(to, to + 8 * ROWS_AT_ONCE);
    };
    list.append(more);
  };
  extend(0, ROWS_AT_ONCE);
  return list;
}

const paragraph = (text) => html("p", {}, text);
const heading = (text) => html("h1", {}, text);
const opCounts = (ops) => Object.entries(ops).sort((a, b) => b[1] - a[1]).map(([op, n]) => `${n} ${op}`).join(", ");

function names(title, list) {
  if (list.length === 0) return "";
  const shown = list.slice(0, ROWS_AT_ONCE).join(", ");
  const rest = list.length > ROWS_AT_ONCE ? ` and ${list.length - ROWS_AT_ONCE} more` : "";
  return html("section", {}, html("h2", {}, title), paragraph(short(shown) + rest));
}

function rates(kernel) {
  const work = `${(kernel.flops / 1e6).toPrecision(3)} MFLOP, ${(kernel.bytes / 1e6).toPrecision(3)} MB`;
  if (kernel.ms === undefined) return work;
  const speed = `${kernel.gflops_per_second.toFixed(1)} GFLOP/s, ${kernel.gbytes_per_second.toFixed(1)} GB/s`;
  return `${milliseconds(kernel.ms)} a step for ${work}: ${speed}`;
}

const DETAILS = {
  node: (node) => [
    heading(node.name),
    paragraph(node.cluster ? `${node.op}, compiled.` : `${node.op}, outside clusters: ${node.reason}.`),
    section("Cluster", node.cluster ? [node.cluster] : []),
    section("Kernels", node.kernels),
    section("Inputs", node.inputs),
    section("Runs after", node.after),
    section("Readers", node.readers),
  ],
  cluster: (cluster) => [
    heading(cluster.name),
    paragraph(opCounts(cluster.ops)),
    names("Inputs", cluster.input_names),
    names("Variables read", cluster.variables_read),
    names("Variables written", cluster.variables_written),
    names("Results", cluster.result_names),
    section("Kernels, in order", cluster.kernels),
  ],
  kernel: (kernel) => [
    heading(kernel.name),
    paragraph(short(kernel.kernel.slice(kernel.name.length + 1))),
    paragraph(rates(kernel)),
    section("Source nodes", kernel.members),
    html("h2", {}, "IR"),
    html("pre", {}, graph.ir.get(kernel.name)),
  ],
  reason: (group) => [heading(group.reason), paragraph(opCounts(group.ops)), section("Nodes", group.members)],
};

const graphs = JSON.parse($("data").textContent);
const drawing = new Drawing($("canvas"), (subject) => choose(subject, false));
let graph;

function draw() {
  const nodes = graph.nodes.filter((node) => $("leaves").checked || !isLeaf(node));
  drawing.draw(nodes.length > 0 ? nodes : graph.nodes);
}

function choose(subject, moveThere) {
  $("details").replaceChildren(...DETAILS[subject.kind](subject));
  $("details").scrollTop = 0;
  const nodes = subject.kind === "cluster" ? [] : subject.members ?? [subject];
  if (nodes.length > 0 && !nodes.some((node) => drawing.elements.has(node))) {
    $("leaves").checked = true;
    draw();
  }
  const drawn = drawing.choose(nodes);
  if (moveThere) drawing.fit(drawing.elements.has(subject) ? [subject] : drawn);
}

function search() {
  const words = $("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = (text) => words.every((word) => text.toLowerCase().includes(word));
  const nodes = words.length > 0 ? graph.nodes.filter((node) => matches(`${node.name} ${node.op}`)) : [];
  const isExact = (node) => short(node.name) === short($("search").value.trim());
  nodes.sort((a, b) => isExact(b) - isExact(a));
  $("index").replaceChildren(
    section("Nodes", nodes),
    section("Clusters", graph.clusters.filter((cluster) => matches(cluster.name))),
    section("Why nodes stayed out", graph.reasons.filter((group) => matches(group.reason))),
    section("Kernels, costliest first", graph.kernels.filter((kernel) => matches(kernel.kernel))),
  );
  if (!$("index").firstElementChild) $("index").append(paragraph("Nothing matches."));
  drawing.choose(nodes);
}

function showGraph(data) {
  graph = link(data);
  document.title = `Frit: ${data.title}`;
  const clustered = graph.nodes.filter((node) => node.cluster).length;
  const time = timeOf(graph.kernels);
  $("summary").textContent = [
    `${count(graph.clusters.length, "cluster")} holding ${count(clustered, "node")}`,
    `${data.refusals.length} outside`,
    count(graph.kernels.length, "kernel") + (time === undefined ? "" : ` taking ${milliseconds(time)} a step`),
  ].join("; ");
  $("details").replaceChildren(
    paragraph("Click a node, a cluster or a row. Drag to move, and scroll to zoom."),
    paragraph("Blue boxes are clusters, and grey nodes run outside them."),
    paragraph("The more orange a node, the costlier its kernel."),
  );
  draw();
  search();
}

for (const { title, vertices } of graphs) {
  $("graphs").append(html("option", {}, `${tailOf(title, 40)} (${count(vertices.length, "node")})`));
}
$("graphs").onchange = () => showGraph(graphs[$("graphs").selectedIndex]);
$("leaves").onchange = draw;
$("fit").onclick = () => drawing.fit([drawing.bounds]);
$("search").oninput = search;
$("search").onkeydown = ({ key }) => key === "Enter" && $("index").querySelector(".row")?.click();
document.onkeydown = (event) => {
  if (event.key !== "/" || event.target === $("search")) return;
  event.preventDefault();
  $("search").select();
};
if (graphs.length > 0) {
  const sizes = graphs.map((data) => data.vertices.length);
  $("graphs").selectedIndex = sizes.indexOf(Math.max(...sizes));
  $("graphs").onchange();
} else {
  $("summary").textContent = "No graph reached Frit.";
}
