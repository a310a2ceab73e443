// On the fork page, choosing a node of the preview forks from that task instead.
(() => {
  "use strict";

  const picker = document.querySelector(".fork-task");
  document.querySelector(".fork form").addEventListener("input", () => {
    picker.form.dataset.confirm = "Fork from another task, and drop your changes to this one?";
  });
  document.addEventListener("task-selected", ({ target: graph, detail }) => {
    picker.value = detail.id;
    picker.form.requestSubmit();
    // If the reader declines, the form still forks from the task that it opened with.
    picker.form.reset();
    graph.select(picker.value);
  });
})();
