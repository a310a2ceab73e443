// Figures that change with the scrubber, worded as the template filters of the same names word them.
(() => {
  "use strict";

  const UNITS = [["d", 86400], ["h", 3600], ["min", 60], ["s", 1]];
  const CENTS = new Intl.NumberFormat("en", { style: "currency", currency: "USD" });
  const tenths = (amount) => Math.round(amount * 10) / 10;

  function duration(exact) {
    const ms = Math.max(0, Math.round(exact));
    if (ms < 1000) return `${ms} ms`;
    if (ms < 10_000) return `${tenths(ms / 1000)} s`;
    const seconds = Math.round(ms / 1000);
    const first = UNITS.findIndex(([, size]) => seconds >= size);
    const amountOf = (index) => Math.floor((index > first ? seconds % UNITS[first][1] : seconds) / UNITS[index][1]);
    return [first, first + 1].filter((index) => UNITS[index] && amountOf(index))
      .map((index) => `${amountOf(index)} ${UNITS[index][0]}`).join(" ");
  }

  function tokens(count) {
    const power = [0, 1, 2].find((each) => tenths(count / 1000 ** each) < 1000) ?? 3;
    return `${tenths(count / 1000 ** power)}${["", "k", "M", "B"][power]}`;
  }

  function dollars(cost) {
    if (cost === null) return "unknown";
    if (cost > 0 && cost < 0.0001) return "<$0.0001";
    if (cost > 0 && cost < 0.1) return `$${cost.toFixed(4).replace(/0{1,2}$/, "")}`;
    return CENTS.format(cost);
  }

  // Copies of what the page's #viewer-parts template holds: a pill for each status, an icon for each kind of span.
  const part = (selector) => document.getElementById("viewer-parts").content.querySelector(selector).cloneNode(true);
  const pill = (status) => part(`[data-status="${status}"]`);
  const icon = (name) => part(`[data-icon="${name}"] > svg`);

  const kindName = (kind) => part(`[data-icon="${kind}"]`).title;

  omaweb.viewer = { duration, tokens, dollars, pill, icon, kindName };
})();
