// On the compare page, choosing a node of either graph opens that task's prompts and outputs.
document.addEventListener("task-selected", ({ detail }) => location.assign(`?${new URLSearchParams({ task: detail.title })}#chosen`));
