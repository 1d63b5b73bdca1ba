// Lays out boxes in layers, from top to bottom. Time is linear but for sorting, and nothing recurses.

const GAP = 14;
const LAYER_GAP = 22;

// Each box's layer. One that is read goes just above its first reader. Edges that close a loop are ignored.
function assignLayers(count, edges) {
  const readers = Array.from({ length: count }, () => []);
  const waiting = new Array(count).fill(0);
  for (const [from, to] of edges) {
    readers[from].push(to);
    waiting[to]++;
  }
  const layers = new Array(count).fill(0);
  const placed = new Array(count).fill(false);
  const ready = [...waiting.keys()].filter((box) => waiting[box] === 0);
  const reached = [];
  const order = [];
  for (let next = 0; order.length < count; ) {
    // When only loops remain, one is entered where an edge already leads into it.
    const box = ready.pop() ?? reached.pop() ?? next++;
    if (placed[box]) continue;
    placed[box] = true;
    order.push(box);
    readers[box] = readers[box].filter((reader) => !placed[reader]);
    for (const reader of readers[box]) {
      layers[reader] = Math.max(layers[reader], layers[box] + 1);
      (--waiting[reader] === 0 ? ready : reached).push(reader);
    }
  }
  for (const box of order.reverse().filter((other) => readers[other].length > 0)) {
    layers[box] = readers[box].reduce((least, reader) => Math.min(least, layers[reader]), count) - 1;
  }
  return layers;
}

// The boxes of each layer, ordered to lie near those that they read.
function orderLayers(count, edges) {
  const layers = [];
  assignLayers(count, edges).forEach((layer, box) => (layers[layer] ??= []).push(box));
  const inputs = Array.from({ length: count }, () => []);
  for (const [from, to] of edges) inputs[to].push(from);
  const place = new Array(count).fill(0.5);
  return layers.filter(Boolean).map((layer) => {
    const pull = (box) => inputs[box].reduce((sum, from) => sum + place[from], 0.5) / (inputs[box].length + 1);
    const ordered = layer.map((box) => [pull(box), box]).sort((a, b) => a[0] - b[0]).map(([, box]) => box);
    ordered.forEach((box, i) => (place[box] = (i + 0.5) / ordered.length));
    return ordered;
  });
}

// Splits `items` into runs whose sizes add up to at most `limit`, or that are one item long.
function wrap(items, sizeOf, limit) {
  const runs = [];
  let used = Infinity;
  for (const item of items) {
    if (used + sizeOf(item) > limit) {
      runs.push([]);
      used = 0;
    }
    runs.at(-1).push(item);
    used += sizeOf(item);
  }
  return runs;
}

const largest = (items, sizeOf) => items.reduce((most, item) => Math.max(most, sizeOf(item)), 0);
const total = (items, sizeOf) => items.reduce((sum, item) => sum + sizeOf(item), 0);

// Gives each box, which has a width and a height, an x and a y, and returns the size of the whole. A wide layer
// continues on further rows and a deep graph in further columns, so that any graph has about a screen's shape.
function layOut(boxes, edges) {
  const side = Math.sqrt(total(boxes, (box) => (box.width + GAP) * (box.height + LAYER_GAP)));
  const rows = orderLayers(boxes.length, edges)
    .flatMap((layer) => wrap(layer.map((box) => boxes[box]), (box) => box.width + GAP, Math.max(side / 2, 700)))
    .map((row) => ({
      boxes: row,
      width: total(row, (box) => box.width + GAP),
      height: largest(row, (box) => box.height) + LAYER_GAP,
    }));
  const columnsAt = (height) => wrap(rows, (row) => row.height, height);
  const widthOf = (column) => largest(column, (row) => row.width) + 2 * GAP;
  let limit = Math.max(side, 900);
  while (total(columnsAt(limit), widthOf) > 1.2 * limit && columnsAt(limit).length > 1) limit *= 1.1;

  const size = { width: 0, height: 0 };
  for (const column of columnsAt(limit)) {
    const width = widthOf(column);
    let y = 0;
    for (const row of column) {
      let x = size.width + (width - row.width + GAP) / 2;
      for (const box of row.boxes) {
        Object.assign(box, { x, y });
        x += box.width + GAP;
      }
      y += row.height;
    }
    size.width += width;
    size.height = Math.max(size.height, y);
  }
  return size;
}
