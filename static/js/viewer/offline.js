// The offline file holds the page, and every fragment that it could ask for, as gzipped JSON. A fragment is parsed
// only when it is shown.
(async () => {
  "use strict";

  const text = atob(document.getElementById("packed").textContent);
  const bytes = new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
  const { page, spans, messages, panels } = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();

  function inspect(span) {
    const inspector = document.getElementById("inspector");
    inspector.innerHTML = spans[span.id];
    for (const mark of inspector.querySelectorAll("[data-message]")) mark.outerHTML = messages[mark.dataset.message];
  }

  function showPanel(path) {
    document.getElementById("panel").innerHTML = panels[path.includes("?") ? path : `${path}?family=&page=1`];
  }

  document.querySelector("main").innerHTML = page;
  const shown = new omaweb.viewer.Page({ inspect, showPanel });
  inspect(shown.selected);
  shown.redraw();
})();
