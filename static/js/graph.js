// <task-graph>, which templates/runs/graph.html writes. It lays the graph out only when its shape changes.
(() => {
  "use strict";

  const { worthSeeing, counts, draw, fill, fillGroup, fillTotals } = omaweb.graphCards;
  const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
  // More tasks than this are not counted at a glance, and more edges not followed.
  const FEW = { tasks: 12, edges: 70 };

  const touches = ({ from, to }, id) => [from, to].some((box) => box.tasks.some((task) => task.id === id));

  customElements.define("task-graph", class extends HTMLElement {
    #tasks = new Map();
    #nodes = new Map();
    #shown = new Map();
    #opened = new Map();
    #order = { boxes: [], edges: [] };
    #path = null;
    #selected = null;
    #openedBySearch;
    #shape;
    #drawn;
    #camera;
    #map;
    #pills;

    connectedCallback() {
      if (this.#camera) return;
      this.#map = new omaweb.GraphMap(this.querySelector(".graph-map"), (x, y) => this.#camera.lookAt(x, y));
      this.#camera = new omaweb.GraphCamera(this.querySelector(".graph-view"), this.querySelector(".graph-canvas"), {
        subjects: () => this.#subjects(),
        onMove: (seen) => this.#map.show(seen),
        onResize: () => this.#draw(),
      });
      this.#pills = new Map([...this.querySelector("template").content.children].map((pill) => [pill.dataset.status, pill]));
      this.addEventListener("click", ({ target }) => this.#click(target.closest("button")));
      this.addEventListener("pointerover", ({ target }) => this.#point(target.closest("[data-task]")?.dataset.task));
      this.addEventListener("pointerleave", () => this.#point());
      this.addEventListener("keydown", (event) => this.#step(event));
      this.addEventListener("focusin", ({ target }) => target.matches(".graph-canvas :focus-visible") && this.#camera.show(target));
      this.#listenToSearch(this.querySelector("input"));
      const changes = { subtree: true, childList: true, attributes: true };
      new MutationObserver(() => this.#read()).observe(this.querySelector(".graph-data"), changes);
      this.#selected = this.dataset.selected ?? null;
      this.#read();
    }

    // Each task is {id, title, needs}, and whatever graph-cards.js can show of it.
    show(tasks) {
      const known = new Set(tasks.map((task) => task.id));
      this.#tasks = new Map(tasks.map((task) => [task.id, { ...task, needs: [...new Set(task.needs)].filter((id) => known.has(id)) }]));
      const shape = JSON.stringify([...this.#tasks.values()].map((task) => [task.id, task.needs]));
      if (shape === this.#shape) return this.#fill() && this.#camera.follow();
      [this.#shape, this.#drawn] = [shape, null];
      this.#order = omaweb.orderGraph([...this.#tasks.values()]);
      this.#draw();
    }

    select(id) {
      if (id === this.#selected) return;
      this.#selected = id;
      this.#mark();
    }

    // Dims everything but these tasks. Null dims nothing.
    highlight(ids) {
      if (!ids && !this.#path) return;
      this.#path = ids && new Set(ids);
      this.#mark();
    }

    // Brings a task into sight; `closely` also opens its group and zooms in until it can be read.
    reveal(id, closely = false) {
      const box = this.#order.boxes.find((each) => each.tasks.some((task) => task.id === id));
      if (!box) return;
      if (closely && box.label && !box.open) {
        // Each letter typed may lead to another group, and they should not all stay open.
        this.#opened.delete(this.#openedBySearch);
        this.#toggle((this.#openedBySearch = box.id));
      }
      this.#camera.show(this.#nodes.get(id), closely ? omaweb.READABLE_SCALE : 0);
    }

    #read() {
      const items = [...this.querySelector(".graph-data").children];
      this.show(items.map((item) => ({ ...item.dataset, needs: [...item.children].map((need) => need.value) })));
    }

    #subjects() {
      const selected = this.#tasks.get(this.#selected);
      return (selected ? [selected] : worthSeeing([...this.#tasks.values()])).map(({ id }) => this.#nodes.get(id));
    }

    // Another room may suit another layout. If it suits the same one, the elements stay.
    #draw() {
      const { boxes, edges } = this.#order;
      const { look, ...size } = omaweb.layOutGraph(this.#order, this.#opened, this.#camera.room);
      const drawn = JSON.stringify([look.name, look.cell, boxes.map(({ left, top, width, height }) => [left, top, width, height])]);
      if (drawn !== this.#drawn) {
        this.#drawn = drawn;
        this.#nodes = draw(this.#camera.canvas, this.#order, look);
        this.#camera.canvas.classList.toggle("tangled", edges.length > FEW.edges);
        this.#map.draw(boxes, size);
        this.#shown.clear();
        this.#fill();
        this.#mark();
      }
      this.#camera.resize(size);
    }

    // Says whether any status changed.
    #fill() {
      let news = !this.#tasks.size;
      for (const box of this.#order.boxes) {
        box.tasks = box.tasks.map(({ id }) => this.#tasks.get(id));
        const changed = box.tasks.filter((task) => {
          const face = JSON.stringify(task);
          return face !== this.#shown.get(task.id) && this.#shown.set(task.id, face);
        });
        if (!changed.length) continue;
        news ||= changed.some(({ id, status }) => this.#nodes.get(id).dataset.status !== status);
        for (const task of changed) fill(this.#nodes.get(task.id), task, this.#pills);
        if (box.label) fillGroup(box, this.#pills, this.#selected);
        this.#map.fill(box);
      }
      if (!news) return false;
      fillTotals(this.querySelector(".graph-totals"), this.#tasks.size > FEW.tasks ? [...this.#tasks.values()] : [], this.#pills);
      const all = (box, ...statuses) => box.tasks.every((task) => statuses.includes(task.status));
      for (const { from, to, element } of this.#order.edges) element.classList.toggle("broken", all(from, "failed", "not_run") && all(to, "not_run"));
      return true;
    }

    // A task with all that it needs and all that needs it, however indirectly.
    #lineage(id) {
      if (!this.#tasks.has(id)) return [];
      const links = [...this.#tasks.values()].flatMap((task) => task.needs.map((need) => [need, task.id]));
      return [0, 1].map((end) => {
        const [reached, byEnd] = [new Set([id]), Map.groupBy(links, (link) => link[end])];
        for (const each of reached) for (const link of byEnd.get(each) ?? []) reached.add(link[1 - end]);
        return reached;
      });
    }

    #mark() {
      const lineage = this.#lineage(this.#selected);
      const tabStop = lineage.length ? this.#selected : this.#nodes.keys().next().value;
      for (const [id, node] of this.#nodes) {
        node.ariaCurrent = id === this.#selected ? "true" : null;
        node.tabIndex = id === tabStop ? 0 : -1;
        node.classList.toggle("related", lineage.some((side) => side.has(id)));
        node.classList.toggle("critical", Boolean(this.#path?.has(id)));
      }
      for (const box of this.#order.boxes) if (box.label) fillGroup(box, this.#pills, this.#selected);
      for (const edge of this.#order.edges) {
        const within = (ids) => [edge.from, edge.to].every((box) => box.tasks.some((task) => ids?.has(task.id)));
        edge.element.classList.toggle("related", lineage.some(within));
        edge.element.classList.toggle("neighbour", touches(edge, this.#selected));
        edge.element.classList.toggle("critical", within(this.#path));
      }
      this.#camera.canvas.classList.toggle("highlighted", Boolean(this.#path));
      this.#camera.canvas.classList.toggle("chosen", lineage.length > 0 && !this.#path);
    }

    #point(id) {
      for (const edge of this.#order.edges) edge.element.classList.toggle("pointed", touches(edge, id));
    }

    #chooseNext(word) {
      const tasks = new Map(counts([...this.#tasks.values()], this.#pills)).get(word);
      const { id } = tasks[(tasks.findIndex((task) => task.id === this.#selected) + 1) % tasks.length];
      this.reveal(id);
      this.#choose(id);
    }

    #choose(id) {
      this.select(id);
      this.dispatchEvent(new CustomEvent("task-selected", { bubbles: true, detail: { id, title: this.#tasks.get(id).title } }));
    }

    #toggle(id) {
      this.#opened.set(id, !this.#order.boxes.find((box) => box.id === id).open);
      this.#draw();
    }

    #click(button) {
      const { task, group, next, zoom, fit } = button?.dataset ?? {};
      if (task) this.#choose(task);
      else if (next) this.#chooseNext(next);
      else if (zoom) this.#camera.zoom(+zoom);
      else if (fit !== undefined) this.#camera.frame(0);
      else if (group) {
        if (group === this.#openedBySearch) this.#openedBySearch = null;
        this.#toggle(group);
        const { element, tasks, open } = this.#order.boxes.find((box) => box.id === group);
        element.firstChild.focus({ preventScroll: true });
        if (open) this.reveal(tasks[0].id, true);
        else this.#camera.frame();
      }
    }

    // An arrow key moves the focus to the nearest task in that direction.
    #step(event) {
      const direction = DIRECTIONS[event.key];
      if (!direction || !event.target.matches(".graph-node")) return;
      event.preventDefault();
      const from = event.target.getBoundingClientRect();
      let nearest = { distance: Infinity };
      for (const node of this.#nodes.values()) {
        const to = node.getBoundingClientRect();
        const [x, y] = [to.left - from.left, to.top - from.top];
        const ahead = x * direction[0] + y * direction[1];
        const distance = ahead + 2 * Math.abs(x * direction[1] + y * direction[0]);
        if (ahead > 1 && distance < nearest.distance) nearest = { node, distance };
      }
      nearest.node?.focus();
    }

    #listenToSearch(input) {
      // Null until the first Enter, which chooses the match that typing has led to.
      let position = null;
      const find = () => {
        const wanted = input.value.trim().toLowerCase();
        const matches = [...this.#tasks.values()].filter(({ title, agent, status }) =>
          wanted && [title, agent, this.#pills.get(status)?.textContent].join("\n").toLowerCase().includes(wanted));
        const index = ((position % matches.length) + matches.length) % matches.length;
        this.querySelector(".graph-matches").textContent = matches.length ? `${index + 1} of ${matches.length}` : wanted && "No match";
        if (!matches.length) return;
        this.reveal(matches[index].id, true);
        return matches[index].id;
      };
      // The graph may sit in a form, which must neither hear of the search nor be submitted by it.
      input.addEventListener("change", (event) => event.stopPropagation());
      input.addEventListener("input", (event) => {
        event.stopPropagation();
        position = null;
        const id = find();
        if (id) this.select(id);
      });
      input.addEventListener("keydown", (event) => {
        if (event.key !== "Enter") return;
        event.preventDefault();
        position = position === null ? 0 : position + (event.shiftKey ? -1 : 1);
        const id = find();
        if (id) this.#choose(id);
      });
    }
  });
})();
