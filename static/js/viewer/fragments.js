// The parts that the server renders. They hold the whole story; their attributes say what a moment shows of it:
//   data-from="SEQ", data-until="SEQ"   shown from that event on, or only before it
//   data-figure="NAME" data-of="SPAN"   a span's status, note, time, tokens, cost or tasks
//   data-part="NAME" data-items="JSON"  what parts.js draws from the trace
//   data-stream="KIND KEY"              a reply as it arrives
(() => {
  "use strict";

  const { duration, tokens, dollars, pill, drawPart } = omaweb.viewer;
  const ENDED = new Set(["completed", "failed", "skipped", "not_run"]);

  const FIGURES = {
    time: (span, { trace, moment }) => {
      const interval = trace.interval(span, moment);
      return span.reused ? "reused" : interval ? duration(interval[1] - interval[0]) : "—";
    },
    tokens: (span, { trace, moment }) => {
      const totals = trace.totals(span, moment);
      return `${totals.estimated ? "≈" : ""}${tokens(totals.tokens)}`;
    },
    note: (span, { trace, moment }) => trace.note(span, moment) ?? "",
    cost: (span, { trace, moment }) => dollars(trace.totals(span, moment).cost),
    tasks: (_, { trace, moment }) => {
      const tasks = trace.tasks.filter((task) => trace.exists(task, moment));
      const ended = tasks.filter((task) => ENDED.has(trace.status(task, moment)));
      const count = tasks.length.toLocaleString("en");
      return ended.length === tasks.length ? count : `${ended.length.toLocaleString("en")} of ${count}`;
    },
  };

  function write(element, text) {
    if (element.textContent !== text) element.textContent = text;
  }

  function showFigure(element, scene) {
    const span = scene.trace.spans.get(element.dataset.of);
    if (!span) return;
    if (element.dataset.figure !== "status") return write(element, FIGURES[element.dataset.figure](span, scene));
    const status = scene.trace.status(span, scene.moment);
    if (element.firstElementChild?.dataset.status !== status) element.replaceChildren(pill(status));
  }

  function showFragments(page, scene) {
    for (const element of page.querySelectorAll("[data-part]")) drawPart(element, scene.trace);
    // A fragment may be a little ahead of the socket, and the latest moment should not hold it back.
    const seq = scene.scrubbed ? scene.moment.seq : Infinity;
    for (const element of page.querySelectorAll("[data-from], [data-until]")) {
      const { from, until } = element.dataset;
      element.hidden = (from && seq < +from) || (until && seq >= +until);
    }
    for (const element of page.querySelectorAll("[data-figure]")) showFigure(element, scene);
    for (const element of page.querySelectorAll("[data-stream]")) {
      const following = element.scrollHeight - element.scrollTop - element.clientHeight < 24;
      write(element, scene.scrubbed ? "" : (scene.streams.get(element.dataset.stream)?.join("") ?? ""));
      if (following) element.scrollTop = element.scrollHeight;
    }
    for (const more of page.querySelectorAll(".answer-more")) {
      const text = page.querySelector(".answer-text");
      more.hidden = !more.control.checked && !more.closest(".partial") && text.scrollHeight <= text.clientHeight;
    }
  }

  Object.assign(omaweb.viewer, { FIGURES, showFragments });
})();
