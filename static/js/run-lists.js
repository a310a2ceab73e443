// Home and the Runs page: example goals, filters that apply as they are edited, and times that keep counting.
(() => {
  "use strict";

  const fire = (type) => document.body.dispatchEvent(new CustomEvent(type));

  document.addEventListener("click", ({ target }) => {
    const example = target.closest("[data-example]");
    if (!example) return;
    example.form.goal.value = example.dataset.example;
    example.form.goal.focus();
  });

  // A run that is waiting for one long reply sends no news.
  setInterval(() => {
    if (!document.hidden && document.querySelector(".run-rows [data-status=running]")) fire("runs-changed");
  }, 5000);

  const filters = document.getElementById("run-filters");
  if (!filters) return;

  function address() {
    const query = String(new URLSearchParams([...new FormData(filters)].filter(([, value]) => value)));
    return query ? `/runs?${query}` : "/runs";
  }

  let typing;
  function apply() {
    clearTimeout(typing);
    if (address() === location.pathname + location.search) return;
    history.replaceState(null, "", address());
    fire("filters-edited");
  }

  filters.addEventListener("change", apply);
  filters.q.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(apply, 250);
  });
  filters.addEventListener("submit", (event) => {
    event.preventDefault();
    location.assign(address());
  });
})();
