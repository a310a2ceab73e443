// The elements of a task graph: a card or a cell for each task, a frame for each group, a path for each edge.
(() => {
  "use strict";

  const NAMED_IN_A_GROUP = 2;
  const WORTH_SEEING = ["failed", "in_progress", "suspended"];
  const URGENCY = [...WORTH_SEEING, "not_run", "skipped", "pending", "completed", "blocked"];

  function element(tag, className, ...children) {
    const made = document.createElement(tag);
    made.className = className;
    made.append(...children);
    return made;
  }

  function shape(tag, attributes) {
    const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    return made;
  }

  const byUrgency = (tasks) =>
    [...Map.groupBy(tasks, (task) => task.status)].sort(([a], [b]) => URGENCY.indexOf(a) - URGENCY.indexOf(b)).flatMap(([, alike]) => alike);
  const iconOf = (task, pills) => pills.get(task.status)?.firstChild.cloneNode(true) ?? "";

  // What went wrong, or else what is going on, or else what a fork did anew.
  function worthSeeing(tasks) {
    const status = WORTH_SEEING.find((each) => tasks.some((task) => task.status === each));
    if (status) return tasks.filter((task) => task.status === status);
    const anew = tasks.filter((task) => task.word !== "Reused");
    return anew.length < tasks.length ? anew : [];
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
    return element("div", "graph-group", toggle, grid, box.open ? "" : element("div", "graph-names"));
  }

  // Returns the nodes by task id, and gives each box and edge its `element`.
  function draw(canvas, { boxes, edges }, look) {
    Object.assign(canvas.dataset, { cards: look.name, lines: look.lines });
    for (const size of ["height", "gap", "cell"]) canvas.style.setProperty(`--card-${size}`, `${look[size]}px`);
    const nodes = new Map();
    for (const box of boxes) {
      const members = box.tasks.map((task) => nodes.set(task.id, node(task, !box.label || box.open)).get(task.id));
      box.element = box.label ? frame(box, members) : members[0];
      for (const side of ["left", "top", "width", "height"]) box.element.style[side] = `${box[side]}px`;
      box.element.style.setProperty("--card-width", `${box.cardWidth}px`);
    }
    const svg = shape("svg", { "aria-hidden": true });
    for (const edge of edges) edge.element = svg.appendChild(shape("path", { class: "graph-edge", d: edge.path }));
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
    // The reason for a failure needs a line of its own, and the agent is then in the tooltip only.
    const [state, reason] = label?.split(": ") ?? [];
    node.replaceChildren(element("strong", "graph-title", title), line("graph-agent", reason ?? (agent || "Any agent"), cost));
    if (!pill) return;
    node.append(line("graph-state", state, time));
    node.lastChild.prepend(pill.firstChild.cloneNode(true));
  }

  // A count for each status, the most urgent first.
  function counts(tasks, pills) {
    const alike = Map.groupBy(byUrgency(tasks.filter((task) => pills.has(task.status))), (task) => task.word?.split(":")[0] || task.status);
    return [...alike].map(([name, members]) => [(pills.get(name)?.textContent ?? name).toLowerCase(), members]);
  }

  function count(part, [word, tasks], pills, wordClass) {
    part.append(iconOf(tasks[0], pills), tasks.length.toLocaleString("en"), element("span", wordClass, ` ${word}`));
    part.classList.add(`is-${tasks[0].status}`);
    return Object.assign(part, { title: word });
  }

  // Replacing a child that was made the same would lose its focus, or a click that has begun on it.
  function updateChildren(parent, children) {
    children.forEach((child, index) => {
      const shown = parent.children[index];
      child.madeAs = child.outerHTML;
      if (!shown) parent.append(child);
      else if (shown.madeAs !== child.madeAs) shown.replaceWith(child);
    });
    while (parent.children[children.length]) parent.lastElementChild.remove();
  }

  // Cells have no titles, so a closed group names the selected task and its most urgent ones.
  function fillGroup(box, pills, selected) {
    // Several counts leave room for their icons only.
    const parts = counts(box.tasks, pills).map((each, _, all) => count(element("span", ""), each, pills, all.length > 1 ? "sr-only" : ""));
    box.element.querySelector(".graph-tally").replaceChildren(...(parts.length ? parts : [`${box.tasks.length.toLocaleString("en")} tasks`]));
    if (box.open) return;
    const named = byUrgency(box.tasks).slice(0, NAMED_IN_A_GROUP);
    const chosen = box.tasks.find((task) => task.id === selected);
    if (chosen && !named.includes(chosen)) named[named.length - 1] = chosen;
    updateChildren(box.element.lastChild, named.map((task) => {
      const name = Object.assign(button(`is-${task.status}`, { task: task.id }), { title: task.title, ariaCurrent: task === chosen ? "true" : null });
      name.append(iconOf(task, pills), element("span", "truncate", task.title));
      return name;
    }));
  }

  function fillTotals(totals, tasks, pills) {
    updateChildren(totals, counts(tasks, pills).map((each) => count(button("", { next: each[0] }), each, pills, "")));
  }

  Object.assign(omaweb, { element, updateChildren, graphCards: { worthSeeing, shape, byUrgency, counts, draw, fill, fillGroup, fillTotals } });
})();
