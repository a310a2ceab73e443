// The controls of templates/runs/plans/_task_fields.html. What cannot be read as its kind is kept as typed, so that
// the server names the fault.
(() => {
  "use strict";

  const { element } = omaweb;
  const MOST_OFFERED = 40;
  const SEARCH_FROM = 8;

  const asLine = (item) => (typeof item === "string" ? item : JSON.stringify(item));

  function fromLine(line) {
    try {
      return line.startsWith("{") ? JSON.parse(line) : line;
    } catch {
      return line;
    }
  }

  const KINDS = {
    text: {},
    required: {},
    number: { read: (text) => (Number.isFinite(+text) ? +text : text) },
    lines: {
      read: (text) => text.split("\n").map((line) => fromLine(line.trim())).filter(Boolean),
      write: (items) => items.map(asLine).join("\n"),
    },
    entries: {
      write: (value) => typeof value === "string" ? value
        : Object.entries(value).map(([key, each]) => `${key}: ${JSON.stringify(each)}`).join("\n"),
    },
  };
  const kindOf = (control) => KINDS[control.dataset.kind ?? "text"];
  const valueAt = (task, path) => path.split(".").reduce((value, name) => value?.[name], task);

  function setAt(holder, [name, ...rest], value) {
    if (rest.length) {
      setAt((holder[name] ??= {}), rest, value);
      if (!Object.keys(holder[name]).length) delete holder[name];
    } else if (value === undefined) delete holder[name];
    else holder[name] = value;
  }

  class PlanFields {
    constructor(root) {
      this.root = root;
      this.controls = [...root.querySelectorAll("[data-field]")];
      this.search = this.#part("dependency-search");
    }

    control(path) {
      if (path.startsWith("dependsOn")) return this.#part("dependencies");
      return this.controls.find(({ dataset: { field } }) => `${path}.`.startsWith(`${field}.`) || field.startsWith(`${path}.`));
    }

    show(task, tasks, agents) {
      this.showAgents(task, agents);
      for (const control of this.controls) {
        const value = valueAt(task, control.dataset.field);
        if (control.dataset.field !== "assignee") control.value = value == null ? "" : (kindOf(control).write ?? String)(value);
      }
      for (const fold of this.root.querySelectorAll("details")) this.#markIfSet(fold);
      this.search.value = "";
      this.showDependencies(task, tasks);
    }

    showAgents(task, agents) {
      const names = new Set(task.assignee ? [...agents, task.assignee] : agents);
      const options = [...names].map((name) => new Option(name, name, false, name === task.assignee));
      this.control("assignee").replaceChildren(new Option("Chosen when the task is ready", ""), ...options);
    }

    // Those it waits for come first, and then the nearest earlier tasks, which are the likeliest choices.
    showDependencies(task, tasks) {
      const chosen = new Set(task.dependsOn);
      const titles = new Map(tasks.map(({ id, title }) => [id, title || id]));
      const wanted = this.search.value.trim().toLowerCase();
      const matches = (id) => (titles.get(id) ?? id).toLowerCase().includes(wanted);
      const at = tasks.indexOf(task);
      const others = [...tasks.slice(0, at).reverse(), ...tasks.slice(at + 1)].map(({ id }) => id).filter((id) => !chosen.has(id) && matches(id));
      const ids = [...[...chosen].filter(matches), ...others.slice(0, MOST_OFFERED)];
      this.#part("dependency-list").replaceChildren(...ids.map((id) => element(
        "label", "check",
        Object.assign(element("input", ""), { type: "checkbox", value: id, checked: chosen.has(id) }),
        element("span", "truncate", titles.get(id) ?? `${id} (no such task)`),
      )));
      this.search.hidden = tasks.length < SEARCH_FROM;
      const unshown = others.length - MOST_OFFERED;
      const nothing = wanted ? "No task matches." : "There is no other task yet.";
      this.#part("dependency-note").textContent = unshown > 0 ? `Search to find ${unshown.toLocaleString()} more.` : ids.length ? "" : nothing;
    }

    store(control, task) {
      const { value, dataset } = control;
      const unset = !value.trim() && dataset.kind !== "required";
      setAt(task, dataset.field.split("."), unset ? undefined : (kindOf(control).read ?? String)(value));
      if (control.closest("details")) this.#markIfSet(control.closest("details"));
    }

    showFaults(faults) {
      for (const list of this.root.querySelectorAll(".errorlist")) list.remove();
      for (const control of this.root.querySelectorAll("[aria-invalid]")) {
        control.removeAttribute("aria-invalid");
        control.removeAttribute("aria-describedby");
      }
      for (const [control, own] of Map.groupBy(faults, ({ field }) => this.control(field))) {
        if (!control) continue;
        const id = `${control.id || "task-dependencies"}-faults`;
        const items = own.map(({ message }) => element("li", "", message));
        control.closest(".field").append(Object.assign(element("ul", "errorlist", ...items), { id }));
        control.setAttribute("aria-invalid", "true");
        control.setAttribute("aria-describedby", id);
        control.closest("details")?.setAttribute("open", "");
      }
    }

    #markIfSet(fold) {
      const set = [...fold.querySelectorAll("[data-field]:not([data-kind=required])")].some((control) => control.value);
      fold.querySelector(".badge")?.remove();
      if (set) fold.firstElementChild.append(element("span", "badge info", "set"));
    }

    #part(name) {
      return this.root.querySelector(`[data-part="${name}"]`);
    }
  }

  Object.assign(omaweb, { PlanFields });
})();
