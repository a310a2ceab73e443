// The run page's state: the moment, the selection and the tab. The address holds it, and one drawing shows it.
(() => {
  "use strict";

  const { Trace, Axis, Waterfall, Scrubber, FIGURES, showFragments, dollars } = omaweb.viewer;
  const PICTURE_TABS = new Set(["overview", "graph", "timeline"]);
  const ADDRESS_DELAY_MS = 150;

  // `source` fills the inspector and the panel: from the server in live.js, from the file in offline.js.
  omaweb.viewer.Page = class {
    trace = new Trace();
    streams = new Map();
    #moment = null;
    #switches = { critical: false, wide: false };
    #drawing = null;
    #addressTimer;

    constructor(source) {
      const root = (this.element = document.getElementById("viewer"));
      this.source = source;
      // The clock of an unfinished run in the offline file stopped at its last event.
      this.trace.apply({ ...JSON.parse(document.getElementById("trace").textContent), ...("offline" in root.dataset && { now: -Infinity }) });
      this.graph = root.querySelector("task-graph");
      this.waterfall = new Waterfall(root.querySelector(".waterfall"), { select: (span) => this.select(span), redraw: () => this.redraw() });
      this.scrubber = new Scrubber(root.querySelector(".scrubber"), (moment) => this.showMoment(moment));
      root.addEventListener("task-selected", ({ detail }) => {
        this.waterfall.open(this.trace.spans.get(detail.id));
        this.select(this.trace.spans.get(detail.id));
      });
      root.addEventListener("click", (event) => this.#click(event));
      this.#restore(new URLSearchParams(location.search));
    }

    #restore(query) {
      const seq = Number.parseInt(query.get("at"));
      if (seq >= 0 && seq <= this.trace.seq) {
        const { times } = this.trace;
        this.#moment = { seq, time: Math.min(Math.max(times[seq], +query.get("t") || 0), times[seq + 1] ?? this.trace.latest.time) };
      }
      for (const name in this.#switches) this.#switches[name] = query.has(name);
      this.selected = this.trace.spans.get(this.element.dataset.selected) ?? this.trace.spans.get(query.get("span")) ?? this.trace.root;
      this.showTab(this.element.querySelector(`button[data-tab="${CSS.escape(query.get("tab"))}"]`) ? query.get("tab") : "overview");
      this.waterfall.open(this.selected);
      if (this.selected !== this.trace.root) this.waterfall.reveal(this.selected);
      this.#draw();
      this.graph.reveal(this.selected.task?.id);
    }

    select(span) {
      this.selected = span;
      this.waterfall.reveal(span);
      this.graph.reveal(span.task?.id);
      this.source.inspect(span);
      document.getElementById("inspector").scrollTop = 0;
      this.#changed();
    }

    showMoment(moment) {
      this.#moment = moment;
      this.#changed();
    }

    showTab(tab) {
      this.element.dataset.showing = PICTURE_TABS.has(tab) ? tab : "panel";
      this.tab = tab;
      for (const button of this.element.querySelectorAll("button[data-tab]")) button.ariaCurrent = button.dataset.tab === tab ? "true" : null;
      if (!PICTURE_TABS.has(tab)) this.source.showPanel(tab);
      this.#changed();
    }

    #click(event) {
      const control = event.target.closest("[data-span], [data-at], button[data-tab], [data-panel], [data-switch]");
      if (!control || event.ctrlKey || event.metaKey) return;
      const { span, at, tab, panel, switch: name } = control.dataset;
      event.preventDefault();
      if (this.trace.spans.has(span)) {
        this.select(this.trace.spans.get(span));
        document.getElementById("inspector").scrollIntoView({ block: "nearest" });
      }
      if (at <= this.trace.seq) this.showMoment({ seq: +at, time: this.trace.times[at] });
      if (tab) this.showTab(tab);
      if (panel) this.source.showPanel(panel);
      if (name) this.#switches[name] = !this.#switches[name];
      this.#changed();
    }

    // Browsers limit how often the address may change, which playing would exceed.
    #changed() {
      this.redraw();
      clearTimeout(this.#addressTimer);
      this.#addressTimer = setTimeout(() => history.replaceState(null, "", this.#address()), ADDRESS_DELAY_MS);
    }

    #address() {
      const address = new URL(location);
      address.search = new URLSearchParams({
        ...(this.selected !== this.trace.root && { span: this.selected.id }),
        ...(this.#moment && { at: this.#moment.seq, t: this.#moment.time.toFixed(1) }),
        ...(this.tab !== "overview" && { tab: this.tab }),
        ...Object.fromEntries(Object.entries(this.#switches).filter(([, on]) => on).map(([name]) => [name, 1])),
      });
      return address.href;
    }

    redraw() {
      this.#drawing ??= requestAnimationFrame(() => this.#draw());
    }

    #draw() {
      cancelAnimationFrame(this.#drawing);
      this.#drawing = null;
      const { trace, selected, streams, element } = this;
      const moment = this.#moment ?? trace.latest;
      const path = this.#switches.critical ? trace.criticalPath(moment) : null;
      const scene = { trace, selected, streams, moment, path, scrubbed: Boolean(this.#moment), axis: new Axis(trace) };
      this.#drawGraph(scene);
      this.waterfall.draw(scene);
      this.scrubber.draw(scene);
      showFragments(element, scene);
      for (const button of element.querySelectorAll("[data-switch]")) button.ariaPressed = this.#switches[button.dataset.switch];
      element.querySelector("[data-link]").dataset.copyText = this.#address();
      element.classList.toggle("scrubbed", scene.scrubbed);
      element.dataset.seq = moment.seq;
    }

    #drawGraph(scene) {
      const { trace, moment } = scene;
      const tasks = trace.tasks.filter((task) => trace.exists(task, moment));
      const nodes = tasks.map((task) => nodeOf(task, scene));
      this.graph.show(nodes);
      this.waterfall.follow(omaweb.graphCards.worthSeeing(nodes).map(({ id }) => trace.spans.get(id)));
      this.graph.select(this.selected.task?.id);
      this.graph.highlight(scene.path);
      this.element.querySelector(".graph-waiting").hidden = tasks.length > 0;
    }
  };

  function nodeOf(task, scene) {
    const { trace, moment } = scene;
    const { agent, needs } = trace.phase(task, moment);
    const node = { id: task.id, title: task.name, agent, needs, status: trace.status(task, moment) };
    if (task.endSeq <= moment.seq) Object.assign(node, { word: task.word, detail: task.error });
    if (task.reused || !trace.interval(task, moment)) return node;
    const { cost, tokens } = trace.totals(task, moment);
    const spent = cost === null ? `${FIGURES.tokens(task, scene)} tok` : dollars(cost);
    return { ...node, time: FIGURES.time(task, scene), cost: tokens ? spent : "" };
  }
})();
