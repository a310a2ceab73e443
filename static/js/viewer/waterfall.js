// The waterfall: a tree of spans against the time axis. Only the rows in sight exist as elements.
(() => {
  "use strict";

  const { element } = omaweb;
  const { duration, icon, rows } = omaweb.viewer;
  const ROW_HEIGHT = 24;
  const SPARE_ROWS = 6;
  const TICK_WIDTH = 54;
  const FEW_TASKS = 2;

  const largestUnit = (ms) => duration(ms).split(" ", 2).join(" ");

  omaweb.viewer.Waterfall = class {
    #opened = new Map();
    #elements = new Map();
    #listed = [];
    #allOpen = null;
    #zoomed = null;
    #wanted = null;
    #followed = [];
    #following = true;
    #scene;

    constructor(section, { select, redraw }) {
      const find = (selector) => section.querySelector(selector);
      Object.assign(this, { select, redraw, tree: find("[role=tree]"), ruler: find(".ruler"), grid: find(".waterfall-grid") });
      Object.assign(this, { expander: find("[data-expand]"), zoomer: find("[data-zoom-time]") });
      this.tree.addEventListener("scroll", redraw);
      for (const type of ["wheel", "pointerdown", "keydown"]) section.addEventListener(type, () => (this.#following = false), { passive: true });
      this.tree.addEventListener("click", ({ target }) => this.#click(target));
      this.tree.addEventListener("keydown", (event) => this.#key(event));
      this.expander.addEventListener("click", () => {
        this.#opened.clear();
        this.expander.ariaPressed = this.#allOpen = !this.#allOpen;
        redraw();
      });
      this.zoomer.addEventListener("click", () => {
        this.#zoomed = this.#zoomed ? null : this.#scene.selected;
        redraw();
      });
      new ResizeObserver(redraw).observe(this.tree);
    }

    // Opens the way to a span, and scrolls to it when next drawn.
    reveal(span) {
      for (let above = span.above; above; above = above.above) this.#opened.set(above, true);
      [this.#wanted, this.#following] = [span, false];
    }

    // Keeps one of these spans in sight, until the reader selects or scrolls.
    follow(spans) {
      this.#followed = this.#following ? spans : [];
    }

    open(span) {
      this.#opened.set(span, true);
    }

    draw(scene) {
      this.#scene = scene;
      if (!this.tree.clientHeight) return;
      const [first, last] = this.#window();
      const percent = (position) => ((position - first) / (last - first)) * 100;
      const place = (made, start, end = start) => {
        const [left, right] = [start, end].map((time) => percent(scene.axis.positionOf(time)));
        Object.assign(made.style, { left: `${left}%`, width: `${right - left}%` });
        return made;
      };
      this.#listed = this.#list(scene.trace.root, []);
      this.#drawAxis(first, last, place);
      this.#drawRows({ ...scene, place });
      this.zoomer.ariaPressed = Boolean(this.#zoomed);
    }

    #window() {
      const { trace, axis } = this.#scene;
      const interval = this.#zoomed && trace.interval(this.#zoomed, trace.latest);
      if (!interval) return [0, axis.length];
      const [from, to] = interval.map((time) => axis.positionOf(time));
      const margin = Math.max(0.5, (to - from) * 0.05);
      return [from - margin, to + margin];
    }

    #isOpen(span) {
      const { root, tasks } = this.#scene.trace;
      return this.#opened.get(span) ?? (span.above !== root || (this.#allOpen ?? (span.kind === "task" && tasks.length <= FEW_TASKS)));
    }

    #list(span, listed) {
      if (!this.#scene.trace.exists(span, this.#scene.moment)) return listed;
      listed.push(span);
      if (this.#isOpen(span)) for (const child of span.children) this.#list(child, listed);
      return listed;
    }

    #drawAxis(first, last, place) {
      const { axis, moment, scrubbed } = this.#scene;
      const ticks = axis.ticks(first, last, this.ruler.clientWidth / TICK_WIDTH);
      const marks = (labelled) => [
        ...ticks.map(({ position, label }) => place(element("span", "tick", labelled ? label : ""), axis.timeAt(position))),
        ...axis.pieces.filter((piece) => piece.squeezed)
          .map(({ start, end }) => place(element("span", "break", ...(labelled ? [icon("wait"), largestUnit(end - start)] : [])), start, end)),
      ];
      this.ruler.replaceChildren(...marks(true));
      this.grid.replaceChildren(...marks(false), ...(scrubbed ? [place(element("span", "playhead"), moment.time)] : []));
    }

    // Goes to the first of some spans, unless one of them is in sight.
    #scrollTo(spans) {
      const { scrollTop, clientHeight } = this.tree;
      const inSight = this.#listed.slice(Math.ceil(scrollTop / ROW_HEIGHT), Math.floor((scrollTop + clientHeight) / ROW_HEIGHT));
      const index = this.#listed.indexOf(spans[0]);
      if (index < 0 || inSight.some((span) => spans.includes(span))) return;
      this.tree.scrollTop = (index - Math.floor(clientHeight / ROW_HEIGHT / 2)) * ROW_HEIGHT;
    }

    #drawRows(scene) {
      const body = this.tree.firstElementChild;
      body.style.height = `${this.#listed.length * ROW_HEIGHT}px`;
      this.#scrollTo(this.#wanted ? [this.#wanted] : this.#followed);
      this.#wanted = null;
      const first = Math.max(0, Math.floor(this.tree.scrollTop / ROW_HEIGHT) - SPARE_ROWS);
      const inSight = this.#listed.slice(first, first + Math.ceil(this.tree.clientHeight / ROW_HEIGHT) + 2 * SPARE_ROWS);
      const elements = new Map(inSight.map((span) => [span, this.#elements.get(span) ?? rows.create(span)]));
      for (const [span, row] of this.#elements) if (!elements.has(span)) row.remove();
      this.#elements = elements;
      inSight.forEach((span, index) => {
        const row = elements.get(span);
        // A row that stays in place keeps a click that has begun on it.
        if (body.children[index] !== row) body.insertBefore(row, body.children[index] ?? null);
        row.style.top = `${(first + index) * ROW_HEIGHT}px`;
        row.ariaSelected = span === scene.selected;
        row.classList.toggle("dimmed", Boolean(scene.path && span.task && !scene.path.has(span.task.id)));
        rows.fill(row, span, this.#isOpen(span), scene);
      });
      if (elements.has(scene.selected)) this.tree.setAttribute("aria-activedescendant", elements.get(scene.selected).id);
      else this.tree.removeAttribute("aria-activedescendant");
    }

    #setOpen(span, open) {
      this.#opened.set(span, open);
      this.redraw();
    }

    #click(target) {
      const span = this.#scene.trace.spans.get(target.closest(".span-row")?.dataset.id);
      if (span && target.closest(".span-toggle")) this.#setOpen(span, !this.#isOpen(span));
      else if (span) this.select(span);
    }

    #key(event) {
      const { selected } = this.#scene;
      const listed = this.#list(this.#scene.trace.root, []);
      const index = listed.indexOf(selected);
      const open = selected.children.length && this.#isOpen(selected);
      const go = (span) => span && this.select((this.#scene.selected = span));
      const action = {
        ArrowDown: () => go(listed[index + 1]),
        ArrowUp: () => go(listed[index - 1]),
        Home: () => go(listed[0]),
        End: () => go(listed.at(-1)),
        ArrowRight: () => (open ? go(listed[index + 1]) : this.#setOpen(selected, true)),
        ArrowLeft: () => (open ? this.#setOpen(selected, false) : go(selected.above)),
      }[event.key];
      if (!action) return;
      event.preventDefault();
      action();
    }
  };
})();
