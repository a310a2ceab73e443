// Keeps the run page current. The socket sends the spans that changed after the page's cursor, and htmx fetches
// the server-rendered parts that those changes touch.
(() => {
  "use strict";

  const viewer = document.getElementById("viewer");
  const [summary, inspector, panel] = ["summary", "inspector", "panel"].map((id) => document.getElementById(id));
  const base = `/runs/${viewer.dataset.run}`;
  const REFRESH_MS = 400;
  const CLOCK_MS = 200;
  const LONGEST_RECONNECT_MS = 5000;

  const refresh = (element) => element.dispatchEvent(new CustomEvent("run-changed"));

  // Unlike a refresh, this says so when it fails.
  function load(element, url) {
    element.setAttribute("hx-get", url);
    element.dispatchEvent(new CustomEvent("chosen"));
  }

  // The first change is fetched at once, and those that follow it closely are fetched together.
  const cooling = new Map();
  function refreshSoon(element) {
    if (cooling.has(element)) return cooling.set(element, true);
    refresh(element);
    cooling.set(element, false);
    setTimeout(() => {
      const due = cooling.get(element);
      cooling.delete(element);
      if (due) refreshSoon(element);
    }, REFRESH_MS);
  }

  function refreshParts(page, { spans, events }) {
    const within = (span) => span && (span === page.selected || within(span.above));
    if (events.some(([, type]) => /^(run|plan|approval)\./.test(type)) || spans.some((span) => !page.trace.spans.get(span.id).task)) refreshSoon(summary);
    if (spans.some(({ id }) => within(page.trace.spans.get(id)))) refreshSoon(inspector);
    if (viewer.dataset.showing === "panel") refreshSoon(panel);
  }

  // Offsets count code points, so a stream is kept as a list of them.
  function addDelta(streams, { key, kind, offset, text }) {
    const known = streams.get(`${kind} ${key}`) ?? [];
    if (offset <= known.length) streams.set(`${kind} ${key}`, known.slice(0, offset).concat([...text]));
  }

  function connect(page, failures = 0) {
    if (page.trace.ended) return;
    const socket = new WebSocket(`${location.origin.replace("http", "ws")}/ws${base}?after=${page.trace.seq}`);
    const notice = viewer.querySelector(".reconnecting");
    let parts = [];
    socket.onopen = () => {
      // A refresh may have failed while the server was away.
      if (failures) [summary, inspector].forEach(refresh);
      failures = 0;
      notice.hidden = true;
    };
    socket.onmessage = ({ data }) => {
      const message = JSON.parse(data);
      if (message.delta) addDelta(page.streams, message.delta);
      else parts.push(message);
      // A large update comes in parts, and only the whole of it makes sense.
      if (message.now !== undefined) {
        const update = { now: message.now, spans: parts.flatMap((part) => part.spans), events: parts.flatMap((part) => part.events) };
        parts = [];
        page.trace.apply(update);
        refreshParts(page, update);
        if (page.trace.ended) socket.close();
      }
      page.redraw();
    };
    socket.onclose = () => {
      notice.hidden = failures < 2;
      setTimeout(() => connect(page, failures + 1), Math.min(LONGEST_RECONNECT_MS, 250 * 2 ** failures));
    };
  }

  function start() {
    const page = new omaweb.viewer.Page({
      inspect: (span) => load(inspector, `${base}/spans/${span.id}`),
      showPanel: (path) => load(panel, path === "files" ? `${base}/files` : `${base}/panels/${path}`),
    });
    document.addEventListener("htmx:after:swap", () => page.redraw());
    setInterval(() => page.trace.ended || page.redraw(), CLOCK_MS);
    connect(page);
  }

  // After htmx has read the page.
  document.addEventListener("DOMContentLoaded", start);
})();
