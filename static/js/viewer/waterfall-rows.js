// What one row of the waterfall shows: its name, its figures and its bars.
(() => {
  "use strict";

  const { element } = omaweb;
  const { duration, pill, icon } = omaweb.viewer;
  const QUIET = new Set(["ok", "completed", "approved"]);
  const MOST_STEPS_DRAWN = 300;

  function create(span) {
    const toggle = element("span", "span-toggle", icon("toggle"));
    const label = element("span", "span-label", toggle, element("span", "span-name"));
    label.style.paddingLeft = `${4 + Math.min(span.depth, 8) * 12}px`;
    const row = element("div", "span-row", label, element("span", "span-time num"), element("span", "span-track"));
    Object.assign(row, { id: `row-${span.id}`, role: "treeitem", ariaLevel: span.depth + 1 });
    Object.assign(row.dataset, { id: span.id, kind: span.kind });
    return row;
  }

  function name(row, span, status, note, error) {
    const face = [span.name, status, note].join("\n");
    if (row.face === face) return;
    row.face = face;
    row.dataset.status = status;
    const state = pill(status);
    const words = element("span", QUIET.has(status) ? "sr-only" : "span-state", state.textContent);
    const mark = span.phases ? state.firstChild : icon(span.kind);
    row.title = [span.name, note, error].filter(Boolean).join("\n");
    row.querySelector(".span-name").replaceChildren(mark, element("span", "span-title", span.name), element("span", "span-note", note ?? ""), words);
  }

  function* steps(span) {
    for (const child of span.children) {
      if (child.kind !== "agent") yield child;
      yield* steps(child);
    }
  }

  // A closed row draws the steps inside it, so that retries and waits show without opening it.
  function bars(span, open, { trace, moment, place }) {
    const bar = (interval, className, status) => {
      const made = place(element("i", `bar ${className}`), ...interval);
      made.dataset.status = status ?? "";
      return made;
    };
    const barOf = (each, className) => bar(trace.interval(each, moment), `${className} ${each.waits ? "waiting" : each.kind}`, trace.status(each, moment));
    const started = (each) => each.startSeq <= moment.seq;
    const inside = open || !span.above ? [] : [...steps(span)].filter(started).slice(0, MOST_STEPS_DRAWN);
    const ready = trace.readyInterval(span, moment);
    return [
      ...(ready && ready[1] - ready[0] > 1 ? [bar(ready, "ready")] : []),
      ...(started(span) ? [barOf(span, inside.length || (span.children.length && span.kind !== "tool") ? "frame" : "")] : []),
      ...inside.map((step) => barOf(step, "inside")),
    ];
  }

  function fill(row, span, open, scene) {
    const { trace, moment } = scene;
    const interval = trace.interval(span, moment);
    const error = span.endSeq <= moment.seq ? span.error : undefined;
    name(row, span, trace.status(span, moment), trace.note(span, moment) ?? trace.phase(span, moment)?.agent, error);
    row.ariaExpanded = span.children.length ? open : null;
    row.children[1].textContent = span.reused ? "reused" : interval ? duration(interval[1] - interval[0]) : "";
    row.children[2].replaceChildren(...(span.reused ? [] : bars(span, open, scene)));
    row.classList.toggle("reused", Boolean(span.reused));
  }

  omaweb.viewer.rows = { create, fill };
})();
