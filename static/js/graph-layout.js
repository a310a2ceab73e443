// Where the boxes and edges of a task graph go. A box holds one task or a group of them: dagre needs seconds for
// hundreds of nodes, and nobody could read the result.
(() => {
  "use strict";

  const FULL = { name: "full", width: 184, height: 68, gap: 12 };
  const SLIM = { name: "slim", width: 164, height: 26, gap: 6 };
  const CELL = { width: 10, height: 10, gap: 2 };
  const GROUP = { padding: 10, header: 46 };
  const RANK_GAP = 32;
  const READABLE_SCALE = 0.62;
  const ROW_GAP = 44;
  const MOST = { cards: 80, layers: 24, abreast: 16, edges: 400, siblings: 6, bands: 6 };

  function layersOf(tasks, dependents) {
    const waiting = new Map(tasks.map((task) => [task.id, task.needs.length]));
    const layers = [];
    let layer = tasks.filter((task) => !task.needs.length);
    while (layer.length) {
      layers.push(layer);
      const next = [];
      for (const dependent of layer.flatMap((task) => dependents.get(task.id))) {
        waiting.set(dependent.id, waiting.get(dependent.id) - 1);
        if (!waiting.get(dependent.id)) next.push(dependent);
      }
      layer = next;
    }
    const inCycles = tasks.filter((task) => waiting.get(task.id));
    return inCycles.length ? [...layers, inCycles] : layers;
  }

  const alone = (task) => ({ id: `task:${task.id}`, tasks: [task] });
  const group = (tasks, label) => (tasks.length > 1 ? { id: `group:${tasks[0].id}`, tasks, label } : alone(tasks[0]));

  function withSiblingsGrouped(layer, dependents) {
    const neighbours = (task) => JSON.stringify([task.needs.toSorted(), dependents.get(task.id).map(({ id }) => id)]);
    return [...Map.groupBy(layer, neighbours).values()].flatMap((siblings) =>
      siblings.length > MOST.siblings ? [group(siblings, `${siblings.length} in parallel`)] : siblings.map(alone));
  }

  function bandsOf(layers, count) {
    const bands = [];
    layers.forEach((layer, index) => {
      const last = bands.at(-1);
      if (last && last.tasks.length + layer.length <= Math.ceil(count / MOST.bands) * 1.25) {
        last.tasks.push(...layer);
        last.to = index + 1;
      } else bands.push({ tasks: [...layer], from: index + 1, to: index + 1 });
    });
    return bands.map(({ tasks, from, to }) => group(tasks, from === to ? `Level ${from}` : `Levels ${from}–${to}`));
  }

  const leveled = (layers) => layers.flatMap((boxes, level) => boxes.map((box) => ({ ...box, level })));

  function boxesOf(tasks) {
    const dependents = new Map(tasks.map((task) => [task.id, []]));
    for (const task of tasks) for (const id of task.needs) dependents.get(id).push(task);
    const layers = layersOf(tasks, dependents);
    const edges = tasks.reduce((sum, task) => sum + task.needs.length, 0);
    if (tasks.length <= MOST.cards && layers.length <= MOST.layers && edges <= MOST.edges) {
      const boxes = layers.map((layer) => withSiblingsGrouped(layer, dependents));
      if (boxes.every((layer) => layer.length <= MOST.abreast)) return leveled(boxes);
    }
    return leveled(bandsOf(layers, tasks.length).map((band) => [band]));
  }

  // A group is as narrow as the room's height allows, but never a long strip.
  function sized(box, open, card, room) {
    if (!box.label) return { ...box, width: card.width, height: card.height };
    const { width, height, gap } = open ? card : CELL;
    const count = box.tasks.length;
    const rows = Math.max(1, Math.floor((room.height / 0.75 - GROUP.header) / (height + gap)));
    const widest = Math.ceil(Math.sqrt((2 * count * (height + gap)) / (width + gap)));
    const columns = Math.max(Math.floor((SLIM.width + gap) / (width + gap)), Math.min(widest, Math.ceil(count / rows)), 1);
    return {
      ...box, open, columns,
      width: columns * (width + gap) - gap + 2 * GROUP.padding,
      height: Math.ceil(count / columns) * (height + gap) - gap + GROUP.header + GROUP.padding,
    };
  }

  function placed(boxes, card) {
    const graph = new dagre.graphlib.Graph().setGraph({ rankdir: "LR", ranksep: RANK_GAP, nodesep: card.gap, edgesep: card.gap / 3 });
    const boxOf = new Map(boxes.flatMap((box) => box.tasks.map((task) => [task.id, box])));
    for (const box of boxes) graph.setNode(box.id, box);
    for (const box of boxes) {
      for (const from of new Set(box.tasks.flatMap((task) => task.needs.map((id) => boxOf.get(id))))) {
        // Left to itself, dagre shortens edges, and would draw a task that starts at once after others.
        if (from !== box) graph.setEdge(from.id, box.id, { from, to: box, minlen: Math.max(1, box.level - from.level) });
      }
    }
    dagre.layout(graph);
    for (const box of boxes) Object.assign(box, { left: box.x - box.width / 2, top: box.y - box.height / 2, row: 0 });
    return graph.edges().map((edge) => graph.edge(edge));
  }

  const extent = (boxes) => ({
    left: Math.min(...boxes.map((box) => box.left)), right: Math.max(...boxes.map((box) => box.left + box.width)),
    top: Math.min(...boxes.map((box) => box.top)), bottom: Math.max(...boxes.map((box) => box.top + box.height)),
  });

  // A long, thin graph continues on further rows, like text, when that lets it be drawn much larger.
  function wrap(boxes, room) {
    const ranks = [...Map.groupBy(boxes.toSorted((a, b) => a.x - b.x), (box) => Math.round(box.x)).values()];
    const rowsOf = (count) => [...Map.groupBy(ranks, (_, index) => Math.floor(index / Math.ceil(ranks.length / count))).values()]
      .map((row) => ({ boxes: row.flat(), ...extent(row.flat()) }));
    const scale = (rows) => Math.min(
      0.9, room.width / Math.max(...rows.map((row) => row.right - row.left)),
      room.height / rows.reduce((sum, row) => sum + row.bottom - row.top + ROW_GAP, -ROW_GAP));
    const better = (best, next) => (scale(best) < READABLE_SCALE && scale(next) > scale(best) * 1.2 ? next : best);
    const rows = [1, 2, 3, 4, 5].map(rowsOf).reduce(better);
    let top = 0;
    rows.forEach((row, index) => {
      const shift = { x: -row.left, y: top - row.top };
      top += row.bottom - row.top + ROW_GAP;
      for (const box of row.boxes) {
        Object.assign(box, { left: box.left + shift.x, top: box.top + shift.y, shift, row: index, gutter: top - ROW_GAP / 2 });
      }
    });
  }

  function pathOf({ from, to, points }, card) {
    const start = { x: from.left + from.width, y: from.top + from.height / 2 };
    const end = { x: to.left, y: to.top + to.height / 2 };
    if (from.row !== to.row || end.x < start.x) {
      const turn = RANK_GAP * 0.6;
      return `M${start.x} ${start.y}C${start.x + turn} ${start.y} ${start.x + turn} ${from.gutter} ${start.x} ${from.gutter}` +
        `H${end.x}C${end.x - turn} ${from.gutter} ${end.x - turn} ${end.y} ${end.x} ${end.y}`;
    }
    // Every second inner point is where dagre leads the edge past a rank of boxes.
    const passes = points.slice(1, -1).filter((_, index) => index % 2).flatMap(({ x, y }) =>
      [-1, 1].map((side) => ({ x: x + from.shift.x + (side * card.width) / 2, y: y + from.shift.y })));
    return [...passes, end].reduce((path, point, index) => {
      const previous = passes[index - 1] ?? start;
      const middle = (previous.x + point.x) / 2;
      return `${path}C${middle} ${previous.y} ${middle} ${point.y} ${point.x} ${point.y}`;
    }, `M${start.x} ${start.y}`);
  }

  // `opened` holds the reader's choice for a group; without one, the groups of a small graph are open.
  omaweb.layOutGraph = (tasks, opened, room) => {
    if (!tasks.length) return { boxes: [], edges: [], card: FULL, width: 0, height: 0 };
    const unsized = boxesOf(tasks);
    const layOut = (card) => {
      const boxes = unsized.map((box) => sized(box, opened.get(box.id) ?? tasks.length <= MOST.cards, card, room));
      const edges = placed(boxes, card);
      wrap(boxes, room);
      const { right, bottom } = extent(boxes);
      const scale = Math.min(room.width / right, room.height / bottom);
      return { boxes, edges: edges.map((edge) => ({ ...edge, path: pathOf(edge, card) })), card, scale, width: right, height: bottom };
    };
    // One line that can be read is better than three that cannot.
    const full = layOut(FULL);
    if (full.scale >= READABLE_SCALE || tasks.length > MOST.cards) return full;
    const slim = layOut(SLIM);
    return slim.scale > full.scale * 1.2 ? slim : full;
  };
})();
