// The sizes and places of the boxes that graph-order.js made, in the richest look that can be read in the room.
(() => {
  "use strict";

  // At this scale a title is 10 pixels high.
  const READABLE_SCALE = 0.77;
  const FULL = { name: "full", lines: 1, height: 68, gap: 12, columnGap: 32, rowGap: 36, weight: 600, trim: 24, narrowest: 176, widest: 280, cell: 10 };
  const SLIM = { name: "slim", lines: 1, height: 24, gap: 5, columnGap: 24, rowGap: 12, weight: 400, trim: 30, narrowest: 112, widest: 280, cell: 10 };
  const TWO_LINES = { ...SLIM, lines: 2, height: 40 };
  const LOOKS = [FULL, { ...FULL, lines: 2, height: 84 }, SLIM, TWO_LINES, { ...SLIM, cell: 7, narrowest: 64, columnGap: 16 }];
  // Lines break between words, so two hold less than twice as much as one.
  const LINE_FILL = [1, 1.65];
  const GROUP = { padding: 8, header: 42, names: 48, narrowest: 128, roomy: 200, cellGap: 2 };
  const EDGE_GAP = 3;
  const DEEP = 8;
  const LONG_TITLE = 200;

  const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
  const clamp = (least, number, most) => Math.max(least, Math.min(number, most));
  const ruler = Object.assign(document.createElement("canvas").getContext("2d"), { letterSpacing: "-0.2px" });

  const widthFor = (task, look) => Math.ceil(ruler.measureText(task.title).width / LINE_FILL[look.lines - 1]) + look.trim;
  const cardsOf = (items) => items.filter((item) => item.tasks && (item.open || !item.label)).flatMap((box) => box.tasks);

  function cardWidth(tasks, look) {
    return clamp(look.narrowest, Math.max(...tasks.map((task) => widthFor(task, look))), look.widest);
  }

  // A group is as narrow as the room's height allows, but a large open one is never a long strip.
  function sizeGroup(box, look, room, share) {
    const count = box.tasks.length;
    const [width, height, gap] = box.open ? [box.cardWidth, look.height, look.gap] : [look.cell, look.cell, GROUP.cellGap];
    const frame = GROUP.header + GROUP.padding + (box.open ? 0 : GROUP.names);
    const rows = Math.max(3, Math.floor((room.height / READABLE_SCALE - frame + gap) / (height + gap)));
    const most = Math.ceil(Math.sqrt(((box.open ? 4 : 8) * count * (height + gap)) / (width + gap)));
    const least = clamp(GROUP.narrowest, share - look.columnGap - 2 * GROUP.padding, GROUP.roomy);
    box.columns = clamp(Math.floor((least + gap) / (width + gap)) || 1, Math.ceil(count / rows), most);
    box.width = box.columns * (width + gap) - gap + 2 * GROUP.padding;
    box.height = Math.ceil(count / box.columns) * (height + gap) - gap + frame;
  }

  // Cards are as wide as their column's longest title. Those of a deep graph are alike, to line up when it wraps.
  function size({ columns, boxes }, look, room) {
    ruler.font = `${look.weight} 13px ${getComputedStyle(document.body).fontFamily}`;
    const shared = columns.length > DEEP && cardWidth(cardsOf(boxes), look);
    for (const column of columns) {
      const width = shared || cardWidth(cardsOf(column), look);
      for (const item of column) {
        Object.assign(item, { cardWidth: width, width, height: item.tasks ? look.height : EDGE_GAP - look.gap });
        if (item.label) sizeGroup(item, look, room, room.width / READABLE_SCALE / columns.length);
      }
    }
  }

  // Each item as near to its wanted top as the others allow: the mean of pushing them all down and all up.
  function stack(column, wanted, height, gap) {
    const down = (tops) => tops.reduce((made, top, at) => [...made, Math.max(top, at && made[at - 1] + column[at - 1].height + gap)], []);
    const up = (tops) => tops.reduceRight((made, top, at) => [Math.min(top, (made[0] ?? height + gap) - gap - column[at].height), ...made], []);
    const [low, high] = [up(down(wanted)), down(up(wanted))];
    column.forEach((item, at) => (item.top = Math.round((low[at] + high[at]) / 2)));
  }

  // Dagre leaves much air in a tangled graph. It is squeezed out unless there is room for it.
  function placeRow(columns, top, look, spare) {
    const lanes = columns.flat().map((item) => item.lane);
    const [first, span] = [Math.min(...lanes), Math.max(...lanes) - Math.min(...lanes)];
    const packed = Math.max(...columns.map((column) => sum(column.map((item) => item.height + look.gap)) - look.gap));
    const airy = span * (look.height + look.gap) + look.height;
    const height = Math.max(packed, airy <= spare ? airy : 0);
    const middleOf = ({ lane }) => look.height / 2 + (span ? (lane - first) / span : 0.5) * (height - look.height);
    let left = 0;
    for (const column of columns) {
      stack(column, column.map((item) => middleOf(item) - item.height / 2), height, look.gap);
      const right = left + widthOf(column);
      for (const item of column) Object.assign(item, { left, right, top: top + item.top, gutter: top + height + look.rowGap / 2 });
      left = right + look.columnGap;
    }
    return { width: left - look.columnGap, bottom: top + height };
  }

  const widthOf = (column) => Math.max(...column.map((item) => item.width));

  // Columns continue on further rows, like text, where they pass `longest`.
  function place(columns, look, room, longest) {
    const rows = [];
    let used = Infinity;
    for (const column of columns) {
      if (!rows.length || used + widthOf(column) > longest) [used, rows[rows.length]] = [0, []];
      rows.at(-1).push(column);
      used += widthOf(column) + look.columnGap;
    }
    let [width, top] = [0, 0];
    for (const row of rows) {
      const placed = placeRow(row, top, look, rows.length > 1 ? 0 : room.height);
      [width, top] = [Math.max(width, placed.width), placed.bottom + look.rowGap];
    }
    const height = top - look.rowGap;
    return { width, height, scale: Math.min(room.width / width, room.height / height) };
  }

  // Only a long, thin graph wraps, because an edge between rows is hard to follow.
  function arrange(order, look, room) {
    size(order, look, room);
    const tried = (longest) => ({ longest, ...place(order.columns, look, room, longest) });
    const [straight, ...wrapped] = [Infinity, room.width, room.width / READABLE_SCALE].map(tried);
    const best = wrapped.find(({ scale }) => scale >= READABLE_SCALE) ?? wrapped.at(-1);
    const crossing = order.edges.filter(({ from, to }) => from.gutter !== to.gutter);
    const thin = crossing.length <= 4 * new Set(crossing.map(({ from }) => from.gutter)).size;
    return tried(straight.scale < READABLE_SCALE && thin && best.scale > straight.scale * 1.3 ? best.longest : Infinity);
  }

  function pathOf({ from, to, gaps }, look) {
    const middle = (item) => item.top + item.height / 2;
    const turn = Math.min(look.columnGap, look.rowGap + 8) * 0.6;
    const steps = [...gaps, to].map((next, index) => {
      const last = gaps[index - 1] ?? from;
      const [x, y, endX, endY] = [last.right, middle(last), next.left, middle(next)];
      if (endX > x && next.gutter === last.gutter) return `H${x}C${(x + endX) / 2} ${y} ${(x + endX) / 2} ${endY} ${endX} ${endY}`;
      return `H${x}C${x + turn} ${y} ${x + turn} ${last.gutter} ${x} ${last.gutter}` +
        `H${endX}C${endX - turn} ${last.gutter} ${endX - turn} ${endY} ${endX} ${endY}`;
    });
    return `M${from.left + from.width} ${middle(from)}${steps.join("")}`;
  }

  // The first look that fits without cutting titles short. If none fits, two lines make the graph narrower.
  function lookFor(order, room) {
    const cards = cardsOf(order.boxes);
    const whole = (look) => cards.filter((task) => widthFor(task, look) > look.widest).length <= cards.length / 5;
    const fits = (look) => arrange(order, look, room).scale >= READABLE_SCALE;
    const long = () => cards.some((task) => widthFor(task, SLIM) > LONG_TITLE);
    return LOOKS.find((look) => fits(look) && whole(look)) ?? LOOKS.find(fits) ??
      (arrange(order, TWO_LINES, room).height * READABLE_SCALE <= room.height && long() ? TWO_LINES : LOOKS.at(-1));
  }

  // Edges are easier to follow between slim cards that stand apart, where that costs no size.
  function spaced(order, look, room) {
    if (look.name !== "slim" || order.boxes.some((box) => box.label)) return look;
    const airy = { ...look, gap: 20, rowGap: 24 };
    const [tight, loose] = [look, airy].map((each) => arrange(order, each, room));
    return loose.scale >= Math.min(1, tight.scale) && loose.height * READABLE_SCALE <= room.height ? airy : look;
  }

  // Writes each box's place and each edge's path into `order`. `opened` holds the reader's choice for a group;
  // without one, the groups of a small graph are open.
  function layOutGraph(order, opened, room) {
    if (!order.boxes.length) return { look: FULL, width: 0, height: 0 };
    for (const box of order.boxes) box.open = Boolean(box.label) && (opened.get(box.id) ?? order.small);
    const look = spaced(order, lookFor(order, room), room);
    const { width, height } = arrange(order, look, room);
    for (const edge of order.edges) edge.path = pathOf(edge, look);
    return { look, width, height };
  }

  Object.assign(omaweb, { layOutGraph, clamp, READABLE_SCALE });
})();
