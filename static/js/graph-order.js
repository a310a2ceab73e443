// Which boxes a task graph has, and their order in each column. A box holds one task or a group of them: dagre
// needs seconds for hundreds of nodes, and nobody could read the result.
(() => {
  "use strict";

  const MOST = { cards: 80, abreast: 20, hops: 500, siblings: 6, bands: 5 };
  const LANE = 100;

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

  // What dagre's time depends on: an edge counts once for each column that it reaches.
  function hopsIn(layers) {
    const levels = new Map(layers.flatMap((layer, level) => layer.map((task) => [task.id, level])));
    return layers.flat().flatMap((task) => task.needs.map((id) => levels.get(task.id) - levels.get(id))).reduce((sum, hops) => sum + hops, 0);
  }

  function columnsOf(tasks) {
    const dependents = new Map(tasks.map((task) => [task.id, []]));
    for (const task of tasks) for (const id of task.needs) dependents.get(id).push(task);
    const layers = layersOf(tasks, dependents);
    if (tasks.length <= MOST.cards && hopsIn(layers) <= MOST.hops) {
      return layers.map((layer) => {
        const boxes = withSiblingsGrouped(layer, dependents);
        return boxes.length <= MOST.abreast ? boxes : [group(layer, `${layer.length} in parallel`)];
      });
    }
    return bandsOf(layers, tasks.length).map((band) => [band]);
  }

  // A column holds boxes, and a gap for each edge that passes it. A `lane` is a height, counted in cards.
  omaweb.orderGraph = (tasks) => {
    const columns = columnsOf(tasks).map((boxes, level) => boxes.map((box) => ({ ...box, level })));
    const boxes = columns.flat();
    const boxOf = new Map(boxes.flatMap((box) => box.tasks.map((task) => [task.id, box])));
    const edges = boxes.flatMap((to) => [...new Set(to.tasks.flatMap((task) => task.needs.map((id) => boxOf.get(id))))]
      .filter((from) => from !== to).map((from) => ({ from, to, gaps: [] })));
    const forward = edges.filter(({ from, to }) => from.level < to.level);

    const graph = new dagre.graphlib.Graph().setGraph({ rankdir: "LR", nodesep: 0, edgesep: 1 });
    for (const box of boxes) graph.setNode(box.id, { width: LANE, height: LANE });
    // Left to itself, dagre shortens edges, and would draw a task that starts at once after others.
    for (const { from, to } of forward) graph.setEdge(from.id, to.id, { minlen: to.level - from.level });
    if (boxes.length) dagre.layout(graph);

    for (const box of boxes) box.lane = graph.node(box.id).y / LANE;
    for (const edge of forward) {
      // Every second inner point is where dagre leads the edge past a column.
      const passes = graph.edge(edge.from.id, edge.to.id).points.slice(1, -1).filter((_, index) => index % 2);
      edge.gaps = passes.map(({ y }) => ({ lane: y / LANE }));
      edge.gaps.forEach((gap, index) => columns[edge.from.level + 1 + index].push(gap));
    }
    for (const column of columns) column.sort((a, b) => a.lane - b.lane);
    for (const item of columns.flat()) item.lane = Math.round(item.lane * 2) / 2;
    return { columns, boxes: columns.flat().filter((each) => each.tasks), edges, small: tasks.length <= MOST.cards };
  };
})();
