// <task-graph>, which templates/runs/graph.html writes. It lays the graph out only when its shape changes.
(() => {
  "use strict";

  const { draw, fill, tally } = omaweb.graphCards;
  const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
  const READABLE_SCALE = 0.7;

  customElements.define("task-graph", class extends HTMLElement {
    #tasks = new Map();
    #nodes = new Map();
    #shown = new Map();
    #opened = new Map();
    #layout = { boxes: [], edges: [] };
    #path = null;
    #selected = null;
    #shape;
    #room;
    #camera;
    #pills;

    connectedCallback() {
      if (this.#camera) return;
      this.#camera = new omaweb.GraphCamera(this.querySelector(".graph-view"), this.querySelector(".graph-canvas"), () => this.#refit());
      this.#pills = new Map([...this.querySelector("template").content.children].map((pill) => [pill.dataset.status, pill]));
      this.addEventListener("click", ({ target }) => this.#click(target.closest("button")));
      this.addEventListener("keydown", (event) => this.#step(event));
      this.addEventListener("focusin", ({ target }) => target.matches(".graph-canvas :focus-visible") && this.#camera.show(target));
      this.#listenToSearch(this.querySelector("input"));
      const changes = { subtree: true, childList: true, attributes: true };
      new MutationObserver(() => this.#read()).observe(this.querySelector(".graph-data"), changes);
      this.#read();
    }

    // Each task is {id, title, needs}, and whatever graph-cards.js can show of it.
    show(tasks) {
      const known = new Set(tasks.map((task) => task.id));
      this.#tasks = new Map(tasks.map((task) => [task.id, { ...task, needs: [...new Set(task.needs)].filter((id) => known.has(id)) }]));
      const shape = JSON.stringify([...this.#tasks.values()].map((task) => [task.id, task.needs]));
      if (shape === this.#shape) return this.#fill();
      this.#shape = shape;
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
      const box = this.#layout.boxes.find((each) => each.tasks.some((task) => task.id === id));
      if (!box) return;
      if (closely && box.label && !box.open) this.#toggle(box.id);
      this.#camera.show(this.#nodes.get(id), closely ? READABLE_SCALE : 0);
    }

    #read() {
      const items = [...this.querySelector(".graph-data").children];
      this.show(items.map((item) => ({ ...item.dataset, needs: [...item.children].map((need) => need.value) })));
    }

    // Another size may suit another layout, but a small change should move nothing.
    #refit() {
      const { room } = this.#camera;
      if (["width", "height"].some((side) => Math.abs(room[side] / this.#room[side] - 1) > 0.15)) this.#draw();
      else this.#camera.fit();
    }

    #draw() {
      this.#room = this.#camera.room;
      this.#layout = omaweb.layOutGraph([...this.#tasks.values()], this.#opened, this.#room);
      this.#nodes = draw(this.#camera.canvas, this.#layout);
      this.#shown.clear();
      this.#fill();
      this.#mark();
      this.#camera.resize(this.#layout);
    }

    #fill() {
      for (const box of this.#layout.boxes) {
        box.tasks = box.tasks.map(({ id }) => this.#tasks.get(id));
        const changed = box.tasks.filter((task) => {
          const face = JSON.stringify(task);
          return face !== this.#shown.get(task.id) && this.#shown.set(task.id, face);
        });
        for (const task of changed) fill(this.#nodes.get(task.id), task, this.#pills);
        if (changed.length && box.label) tally(box, this.#pills);
      }
    }

    #mark() {
      const selected = this.#tasks.get(this.#selected);
      const tabStop = selected?.id ?? this.#nodes.keys().next().value;
      const neighbours = new Set(selected?.needs);
      for (const [id, node] of this.#nodes) {
        node.ariaCurrent = id === selected?.id ? "true" : null;
        node.tabIndex = id === tabStop ? 0 : -1;
        node.classList.toggle("neighbour", neighbours.has(id) || this.#tasks.get(id).needs.includes(this.#selected));
        node.classList.toggle("critical", Boolean(this.#path?.has(id)));
      }
      const holds = (box, test) => box.tasks.some((task) => test(task.id));
      for (const { from, to, element } of this.#layout.edges) {
        element.classList.toggle("neighbour", [from, to].some((box) => holds(box, (id) => id === this.#selected)));
        element.classList.toggle("critical", [from, to].every((box) => holds(box, (id) => this.#path?.has(id))));
      }
      this.#camera.canvas.classList.toggle("highlighted", Boolean(this.#path));
    }

    #choose(id) {
      this.select(id);
      this.dispatchEvent(new CustomEvent("task-selected", { bubbles: true, detail: { id } }));
    }

    #toggle(id) {
      this.#opened.set(id, !this.#layout.boxes.find((box) => box.id === id).open);
      this.#draw();
    }

    #click(button) {
      const { task, group, zoom, fit } = button?.dataset ?? {};
      if (task) this.#choose(task);
      else if (zoom) this.#camera.zoom(+zoom);
      else if (fit !== undefined) this.#camera.fit();
      else if (group) {
        this.#toggle(group);
        const { element, tasks, open } = this.#layout.boxes.find((box) => box.id === group);
        element.firstChild.focus({ preventScroll: true });
        if (open) this.reveal(tasks[0].id, true);
        else this.#camera.fit();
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
      let position = 0;
      const find = () => {
        const wanted = input.value.trim().toLowerCase();
        const matches = [...this.#tasks.values()].filter(({ title, agent, status }) =>
          wanted && `${title}\n${agent}\n${this.#pills.get(status)?.textContent ?? ""}`.toLowerCase().includes(wanted));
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
        position = 0;
        const id = find();
        if (id) this.select(id);
      });
      input.addEventListener("keydown", (event) => {
        if (event.key !== "Enter") return;
        event.preventDefault();
        const id = find();
        position += event.shiftKey ? -1 : 1;
        if (id) this.#choose(id);
      });
    }
  });
})();
