// The parts of a fragment that only repeat what the trace holds. The server names their spans and they are drawn here,
// which spares it most of the markup of a large run.
(() => {
  "use strict";

  const { element } = omaweb;
  const { duration, icon, kindName } = omaweb.viewer;

  function withData(made, data) {
    Object.assign(made.dataset, data);
    return made;
  }

  const link = (className, attributes, ...children) => Object.assign(element("a", className, ...children), attributes);
  const spanLink = (span, className, ...children) => withData(link(className, { href: `?span=${span.id}` }, ...children), { span: span.id });
  const figure = (tag, name, span) => withData(element(tag, ""), { figure: name, of: span.id });
  const ancestors = ({ above }) => (above ? [...ancestors(above), above] : []);

  function header(span, forkUrl) {
    const places = ancestors(span).map((above) => spanLink(above, "truncate", above.above ? above.name : "Run"));
    const spends = !span.waits && (span.kind !== "tool" || span.children.length || span.tokens !== undefined);
    const figures = ["Time", ...(spends ? ["Tokens", "Cost"] : [])]
      .map((name) => element("div", "", element("dt", "", name), figure("dd", name.toLowerCase(), span)));
    const fork = forkUrl ? link("btn small", { href: forkUrl, title: "Fork from this task" }, icon("fork"), "Fork here") : "";
    return [
      Object.assign(element("nav", "breadcrumb", ...places, element("span", "", kindName(span.kind))), { ariaLabel: "Place in the run" }),
      element("div", "inspect-title", element("h2", "", span.name), figure("span", "status", span)),
      element("div", "inspect-foot", element("dl", "inspect-figures", ...figures), fork),
    ];
  }

  function linkRow([seq, id], trace) {
    const span = trace.spans.get(id);
    const name = element("span", "truncate", `${span.name} `, Object.assign(figure("span", "note", span), { className: "muted" }));
    return withData(element("li", "", spanLink(span, "", icon(span.kind), name, figure("span", "status", span))), { from: seq });
  }

  function eventRow([seq, owner, gist], trace) {
    const { run, offline } = document.getElementById("viewer").dataset;
    const span = trace.spans.get(owner);
    const moment = withData(link("", { href: `?at=${seq}`, title: "Go to this moment" }, duration(trace.times[seq])), { at: seq });
    const record = link("", { href: `/runs/${run}/events/${seq}`, target: "_blank", title: "As JSON", ariaLabel: `Event ${seq} as JSON` }, icon("record"));
    const task = span.task && span.task !== span ? element("span", "muted", ` in ${span.task.name}`) : "";
    return withData(element("tr", "",
      element("td", "num muted", seq), element("td", "num", moment), element("td", "mono nowrap", trace.types[seq]),
      element("td", "truncate", spanLink(span, "", span.name), task), Object.assign(element("td", "truncate muted", gist), { title: gist }),
      offline === undefined ? element("td", "", record) : ""), { from: seq });
  }

  function memoryRow([seq, owner, key, value], trace) {
    const span = trace.spans.get(owner);
    const heading = element("h3", "split", element("span", "mono", key), spanLink(span, "truncate", span.name));
    return withData(element("div", "message", heading, Object.assign(element("pre", "", value), { tabIndex: 0 })), { from: seq });
  }

  const rowsOf = (draw) => (rows, trace) => rows.filter(([seq]) => seq <= trace.seq).map((row) => draw(row, trace));

  // A fragment may be ahead of the socket, and name what the trace does not have yet.
  const PARTS = {
    header: ([id, forkUrl], trace) => (trace.spans.has(id) ? header(trace.spans.get(id), forkUrl) : []),
    links: rowsOf(linkRow),
    events: rowsOf(eventRow),
    memory: rowsOf(memoryRow),
  };

  omaweb.viewer.drawPart = (part, trace) => {
    const face = `${trace.seq} ${part.dataset.items}`;
    if (part.face === face) return;
    part.face = face;
    omaweb.updateChildren(part, PARTS[part.dataset.part](JSON.parse(part.dataset.items), trace));
  };
})();
