// The elements of a task graph: a card or a cell for each task, a frame for each group, a path for each edge.
(() => {
  "use strict";

  const SVG = "http://www.w3.org/2000/svg";
  const URGENCY = ["failed", "in_progress", "suspended", "not_run", "skipped", "pending", "completed", "blocked"];

  function element(tag, className, ...children) {
    const made = document.createElement(tag);
    made.className = className;
    made.append(...children);
    return made;
  }

  function button(className, data) {
    const made = Object.assign(element("button", className), { type: "button" });
    Object.assign(made.dataset, data);
    return made;
  }

  function node(task, asCard) {
    return Object.assign(button(asCard ? "graph-node card-node" : "graph-node cell-node", { task: task.id }), { tabIndex: -1 });
  }

  function frame(box, nodes) {
    const toggle = button("graph-toggle", { group: box.id });
    toggle.ariaExpanded = box.open;
    toggle.append(element("strong", "", box.label), element("span", "graph-tally"));
    const grid = element("div", box.open ? "graph-cards" : "graph-cells", ...nodes);
    grid.style.gridTemplateColumns = `repeat(${box.columns}, auto)`;
    return element("div", "graph-group", toggle, grid);
  }

  // Returns the nodes by task id, and gives each box and edge its `element`.
  function draw(canvas, { boxes, edges, card }) {
    canvas.dataset.cards = card.name;
    for (const size of ["width", "height", "gap"]) canvas.style.setProperty(`--card-${size}`, `${card[size]}px`);
    const nodes = new Map();
    for (const box of boxes) {
      const members = box.tasks.map((task) => nodes.set(task.id, node(task, !box.label || box.open)).get(task.id));
      box.element = box.label ? frame(box, members) : members[0];
      for (const side of ["left", "top", "width", "height"]) box.element.style[side] = `${box[side]}px`;
    }
    const svg = document.createElementNS(SVG, "svg");
    svg.ariaHidden = true;
    for (const edge of edges) {
      edge.element = svg.appendChild(document.createElementNS(SVG, "path"));
      edge.element.setAttribute("d", edge.path);
    }
    canvas.replaceChildren(svg, ...boxes.map((box) => box.element));
    return nodes;
  }

  // `pills` maps a status to its pill, which lends its icon and word.
  function fill(node, { title, agent, status, word, time, cost, detail }, pills) {
    const pill = pills.get(status);
    const label = word || pill?.textContent;
    Object.assign(node.dataset, { status: status ?? "", word: word ?? "" });
    node.title = [title, agent, [label, time, cost].filter(Boolean).join(" · "), detail].filter(Boolean).join("\n");
    if (node.matches(".cell-node")) return;
    const line = (name, left, right) => element("span", name, element("span", "truncate", left), element("span", "num", right ?? ""));
    node.replaceChildren(element("strong", "graph-title", title), line("graph-agent", agent || "Any agent", cost));
    if (!pill) return;
    node.append(line("graph-state", label, time));
    node.lastChild.prepend(pill.firstChild.cloneNode(true));
  }

  function tally(box, pills) {
    const ranked = box.tasks.filter((task) => pills.has(task.status)).sort((a, b) => URGENCY.indexOf(a.status) - URGENCY.indexOf(b.status));
    const counts = Map.groupBy(ranked, (task) => (task.word || pills.get(task.status).textContent).split(":")[0].toLowerCase());
    const parts = [...counts].map(([word, tasks]) => {
      const { status } = tasks[0];
      // Several counts leave room for their icons only.
      const part = element("span", "", pills.get(status).firstChild.cloneNode(true), tasks.length.toLocaleString("en"));
      part.append(element("span", counts.size > 1 ? "sr-only" : "", ` ${word}`));
      return Object.assign(part, { title: word, className: `is-${status}` });
    });
    box.element.querySelector(".graph-tally").replaceChildren(...(parts.length ? parts : [`${box.tasks.length.toLocaleString("en")} tasks`]));
  }

  Object.assign(omaweb, { element, graphCards: { draw, fill, tally } });
})();
