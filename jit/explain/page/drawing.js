// Draws one graph, and lets the user move about it. Names only ever become text nodes.

const NODE = { width: 124, height: 30 };
const CLUSTER_HEADING = 30;

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

// The calls of a SavedModel put these scopes before every name.
const short = (text) => text.replace(/(Stateful)?PartitionedCall\//g, "");
const tailOf = (text, most) => (text.length > most ? "…" + text.slice(1 - most) : text);
const headOf = (text, most) => (text.length > most ? text.slice(0, most - 1) + "…" : text);

function curve([from, to]) {
  const [x0, y0, x1, y1] = [from.x + NODE.width / 2, from.y + NODE.height, to.x + NODE.width / 2, to.y];
  return `M${x0} ${y0}C${x0} ${y0 + 18} ${x1} ${y1 - 18} ${x1} ${y1}`;
}

// Sets where each node and each cluster is. Clusters are laid out first, and then as boxes among the other nodes.
function place(nodes, edges) {
  const scopes = new Map([[null, { boxes: [], edges: [] }]]);
  const add = (scope, box) => (box.position = scopes.get(scope).boxes.push(box) - 1);
  for (const node of nodes) {
    if (!scopes.has(node.cluster)) {
      scopes.set(node.cluster, { boxes: [], edges: [] });
      add(null, node.cluster);
    }
    add(node.cluster, Object.assign(node, NODE));
  }
  for (const [from, to] of edges) {
    const scope = from.cluster === to.cluster ? from.cluster : null;
    const [start, end] = [from, to].map((node) => (scope ? node : node.cluster ?? node).position);
    if (start !== end) scopes.get(scope).edges.push([start, end]);
  }
  const clusters = [...scopes.keys()].slice(1);
  for (const cluster of clusters) {
    const { width, height } = layOut(scopes.get(cluster).boxes, scopes.get(cluster).edges);
    Object.assign(cluster, { width, height: height + CLUSTER_HEADING });
  }
  const size = layOut(scopes.get(null).boxes, scopes.get(null).edges);
  for (const node of nodes.filter((member) => member.cluster)) {
    node.x += node.cluster.x;
    node.y += node.cluster.y + CLUSTER_HEADING;
  }
  return { clusters, bounds: { x: 0, y: 0, ...size } };
}

class Drawing {
  // `onPick` is called with the node or cluster that was clicked.
  constructor(canvas, onPick) {
    this.canvas = canvas;
    this.scene = canvas.firstElementChild;
    this.subjects = new WeakMap();
    this.view = { x: 0, y: 0, scale: 1 };
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      const { left, top } = canvas.getBoundingClientRect();
      this.zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), event.clientX - left, event.clientY - top);
    });
    let dragged = 0;
    canvas.addEventListener("pointerdown", () => (dragged = 0));
    canvas.addEventListener("pointermove", ({ buttons, movementX, movementY }) => {
      if (buttons !== 1) return;
      dragged += Math.abs(movementX) + Math.abs(movementY);
      this.look(this.view.x + movementX, this.view.y + movementY, this.view.scale);
    });
    canvas.addEventListener("click", ({ target }) => {
      const subject = this.subjects.get(target.parentNode);
      if (subject && dragged < 4) onPick(subject);
    });
  }

  draw(nodes) {
    const shown = new Set(nodes);
    const sourcesOf = (node) => [...node.inputs, ...node.after].filter((source) => shown.has(source));
    this.edges = nodes.flatMap((to) => sourcesOf(to).map((from) => [from, to]));
    const { clusters, bounds } = place(nodes, this.edges);
    this.bounds = bounds;
    this.elements = new Map();
    this.chosen = [];
    const isDistant = ([from, to]) => Math.hypot(from.x - to.x, from.y - to.y) > 600;
    this.highlight = svg("path", { class: "chosen" });
    const parts = document.createDocumentFragment();
    for (const cluster of clusters) {
      parts.append(this.box(cluster, "cluster", svg("text", { x: 10, y: 20 }, cluster.name)));
    }
    parts.append(
      svg("path", { d: this.edges.filter((edge) => !isDistant(edge)).map(curve).join("") }),
      svg("path", { class: "distant", d: this.edges.filter(isDistant).map(curve).join("") }),
      this.highlight,
    );
    for (const node of nodes) {
      const element = this.box(
        node,
        node.cluster ? "node" : "node outside",
        svg("text", { x: 6, y: 13 }, headOf(node.op, 18)),
        svg("text", { x: 6, y: 25, class: "name" }, tailOf(short(node.name), 21)),
      );
      if (node.heat) element.style.setProperty("--heat", `${Math.round(100 * node.heat)}%`);
      parts.append(element);
    }
    this.scene.replaceChildren(parts);
    this.fit([bounds]);
  }

  box(subject, classes, ...labels) {
    const { x, y, width, height, name } = subject;
    const outline = svg("rect", { width, height, rx: 4 }, svg("title", {}, name));
    const element = svg("g", { class: classes, transform: `translate(${x} ${y})` }, outline, ...labels);
    this.subjects.set(element, subject);
    this.elements.set(subject, element);
    return element;
  }

  // Marks those of the nodes that are drawn, and returns them.
  choose(nodes) {
    for (const node of this.chosen) this.elements.get(node).classList.remove("chosen");
    this.chosen = nodes.filter((node) => this.elements.has(node));
    for (const node of this.chosen) this.elements.get(node).classList.add("chosen");
    const only = this.chosen.length === 1 ? this.chosen[0] : null;
    this.highlight.setAttribute("d", this.edges.filter((edge) => edge.includes(only)).map(curve).join(""));
    return this.chosen;
  }

  fit(boxes) {
    if (boxes.length === 0) return;
    const extent = (start, size) => [
      boxes.reduce((least, box) => Math.min(least, box[start]), Infinity),
      largest(boxes, (box) => box[start] + box[size]),
    ];
    const [[left, right], [top, bottom]] = [extent("x", "width"), extent("y", "height")];
    const { width, height } = this.canvas.getBoundingClientRect();
    const scale = Math.min(1.1, (0.95 * width) / (right - left), (0.95 * height) / (bottom - top));
    // In the middle, unless that would show empty space in place of more of the graph.
    const offset = (room, from, to, whole) => {
      const slack = room - scale * whole;
      if (slack > 0) return slack / 2;
      return Math.min(GAP, Math.max(slack - GAP, (room - scale * (from + to)) / 2));
    };
    this.look(offset(width, left, right, this.bounds.width), offset(height, top, bottom, this.bounds.height), scale);
  }

  zoom(factor, x, y) {
    const scale = Math.min(4, Math.max(0.005, this.view.scale * factor));
    const ratio = scale / this.view.scale;
    this.look(x - (x - this.view.x) * ratio, y - (y - this.view.y) * ratio, scale);
  }

  look(x, y, scale) {
    this.view = { x, y, scale };
    this.scene.setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
    this.canvas.classList.toggle("far", scale < 0.4);
  }
}
