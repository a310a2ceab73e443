// The offline file holds every server-rendered part as text, which is parsed only when it is shown.
(() => {
  "use strict";

  const parts = JSON.parse(document.getElementById("parts").textContent);
  const fill = (id, html) => (document.getElementById(id).innerHTML = html);
  const source = { inspect: (span) => fill("inspector", parts.spans[span.id]), showPanel: (name) => fill("panel", parts.panels[name]) };
  const page = new omaweb.viewer.Page(source);
  page.select(page.selected);
})();
