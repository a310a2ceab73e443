// Keys that move focus (those that click are `data-shortcut` attributes), and the link from a plan's graph to its list.
(() => {
  "use strict";

  function moveBy(step) {
    const rows = [...document.querySelectorAll("[data-row]")];
    const at = rows.indexOf(document.activeElement);
    rows[at < 0 ? 0 : at + step]?.focus();
  }

  const KEYS = {
    j: () => moveBy(1),
    k: () => moveBy(-1),
    // Enter must follow, so that one stray key never runs a command.
    a: () => document.getElementById("approve")?.focus(),
  };

  document.addEventListener("keydown", (event) => {
    const typing = event.target.matches("input, textarea, select");
    if (!(typing || event.ctrlKey || event.metaKey || event.altKey)) KEYS[event.key]?.();
  });

  document.addEventListener("task-selected", ({ detail }) => {
    for (const row of document.querySelectorAll(".task-list > [aria-current]")) row.removeAttribute("aria-current");
    const row = document.getElementById(`task-${detail.id}`);
    row?.setAttribute("aria-current", "true");
    row?.scrollIntoView({ block: "nearest" });
  });
})();
