// <plan-editor>, which templates/runs/plan_editor.html writes. Only the selected task has controls, so a plan of
// thousands costs little more than one of three. The server alone decides what is a fault.
(() => {
  "use strict";

  const PAUSE_MS = 250;
  const MOST_FAULTS_LISTED = 50;
  const counted = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;

  customElements.define("plan-editor", class extends HTMLElement {
    #tasks;
    #selected;
    #agents = [];
    #faults = [];
    #removed = [];
    #fields;
    #graph;
    #stored;
    #timer;
    #checking;

    connectedCallback() {
      this.#graph = this.querySelector("task-graph");
      // When htmx swaps the editor in, the graph inside it comes to life just after it.
      if (!this.#fields) queueMicrotask(() => this.#start());
    }

    #start() {
      this.#fields = new omaweb.PlanFields(this.#part("fields"));
      this.#stored = this.querySelector("[name=tasks]");
      this.#tasks = JSON.parse(this.#stored.value);
      if (!this.#tasks.length) this.#tasks.push(this.#newTask());
      this.#listen(this.#stored.form);
      this.#showList();
      this.#select(this.#tasks[0]);
      this.#store();
      this.#review();
    }

    #listen(form) {
      this.addEventListener("input", ({ target }) => this.#edit(target));
      this.addEventListener("click", ({ target }) => this.#act(target.closest("[data-action]")?.dataset.action));
      this.addEventListener("task-selected", ({ detail }) => this.#select(this.#tasks.find(({ id }) => id === detail.id)));
      this.addEventListener("keydown", (event) => {
        const plainEnter = event.key === "Enter" && !event.ctrlKey && !event.metaKey;
        if (plainEnter && event.target.matches("input, select")) event.preventDefault();
      });
      this.#fields.control("id").addEventListener("change", ({ target }) => {
        if (target.value.trim() !== this.#selected.id) omaweb.toast("Each task needs an id of its own.");
        target.value = this.#selected.id;
      });
      form.addEventListener("input", ({ target }) => this.contains(target) || (this.dataset.unsaved = ""));
      form.elements.team?.addEventListener("change", () => this.#review());
      form.addEventListener("submit", ({ submitter }) => {
        // A download leaves the page, and its unsaved edits, where they are.
        if (!submitter?.hasAttribute("data-download")) delete this.dataset.unsaved;
      });
      addEventListener("beforeunload", (event) => this.isConnected && "unsaved" in this.dataset && event.preventDefault());
    }

    #edit(control) {
      const task = this.#selected;
      if (control === this.#part("list")) return this.#select(this.#tasks[control.selectedIndex], true);
      if (control === this.#fields.search) return this.#fields.showDependencies(task, this.#tasks);
      if (control.dataset.field === "id") return this.#rename(task, control.value.trim());
      if (control.type === "checkbox") {
        const others = (task.dependsOn ?? []).filter((id) => id !== control.value);
        task.dependsOn = control.checked ? [...others, control.value] : others;
      } else this.#fields.store(control, task);
      this.#label(this.#part("list").selectedOptions[0], task);
      this.#changed();
    }

    #rename(task, id) {
      if (!id || this.#tasks.some((other) => other.id === id)) return;
      for (const other of this.#tasks) other.dependsOn &&= other.dependsOn.map((each) => (each === task.id ? id : each));
      task.id = id;
      this.#changed();
    }

    #act(action) {
      const task = this.#selected;
      const at = this.#tasks.indexOf(task);
      if (action === "add") this.#insert(this.#tasks.length, this.#newTask());
      else if (action === "follow") this.#insert(at + 1, { ...this.#newTask(), dependsOn: [task.id] });
      else if (action === "duplicate") this.#insert(at + 1, { ...structuredClone(task), id: this.#newTask().id, title: `${task.title} (copy)` });
      else if (action === "earlier") this.#move(at, at - 1);
      else if (action === "later") this.#move(at, at + 1);
      else if (action === "remove") this.#remove(task, at);
      else if (action === "undo") this.#restore(this.#removed.pop());
    }

    #newTask() {
      const taken = new Set([...this.#tasks, ...this.#removed.map(({ task }) => task)].flatMap(({ id, title }) => [id, title]));
      let number = this.#tasks.length + 1;
      while (taken.has(`task-${number}`) || taken.has(`Task ${number}`)) number += 1;
      return { id: `task-${number}`, title: `Task ${number}`, description: "" };
    }

    #insert(at, task) {
      this.#tasks.splice(at, 0, task);
      this.#rearranged(task);
      this.#fields.control("title").focus();
      this.#fields.control("title").select();
    }

    #move(from, to) {
      if (!this.#tasks[to]) return;
      this.#tasks.splice(to, 0, ...this.#tasks.splice(from, 1));
      this.#rearranged(this.#selected);
    }

    #remove(task, at) {
      const dependents = this.#tasks.filter(({ dependsOn }) => dependsOn?.includes(task.id));
      for (const each of dependents) each.dependsOn = each.dependsOn.filter((id) => id !== task.id);
      this.#tasks.splice(at, 1);
      this.#removed.push({ task, at, dependents });
      this.#rearranged(this.#tasks[at] ?? this.#tasks.at(-1));
    }

    #restore({ task, at, dependents }) {
      for (const each of dependents) each.dependsOn.push(task.id);
      this.#insert(at, task);
    }

    #rearranged(selected) {
      this.#showList();
      this.#draw();
      this.#select(selected, true);
      this.#changed();
    }

    #changed() {
      this.dataset.unsaved = "";
      this.#store();
      this.#checking?.abort();
      clearTimeout(this.#timer);
      this.#timer = setTimeout(() => this.#review(), PAUSE_MS);
    }

    #store() {
      this.#stored.value = JSON.stringify(this.#tasks);
    }

    #select(task, reveal = false) {
      const at = this.#tasks.indexOf((this.#selected = task));
      this.#part("list").selectedIndex = at;
      this.#part("position").textContent = `Task ${(at + 1).toLocaleString()} of ${this.#tasks.length.toLocaleString()}`;
      this.#fields.show(task, this.#tasks, this.#agents);
      this.#fields.showFaults(this.#faults.filter((fault) => fault.task === task));
      this.#graph.select(task.id);
      if (reveal) this.#graph.reveal(task.id);
    }

    #showList() {
      const faulty = new Set(this.#faults.map(({ task }) => task));
      const options = this.#tasks.map((task) => this.#label(new Option(), task, faulty.has(task)));
      this.#part("list").replaceChildren(...options);
      this.#part("count").textContent = counted(this.#tasks.length, "task");
      this.querySelector("[data-action=remove]").disabled = this.#tasks.length === 1;
      this.querySelector("[data-action=undo]").hidden = !this.#removed.length;
    }

    #label(option, task, faulty = option.classList.contains("faulty")) {
      const text = `${task.title || task.id}${task.assignee ? ` · ${task.assignee}` : ""}${faulty ? " (has a fault)" : ""}`;
      if (option.textContent !== text) option.textContent = text;
      option.classList.toggle("faulty", faulty);
      return option;
    }

    #draw() {
      this.#graph.show(this.#tasks.map(({ id, title, assignee, dependsOn }) => ({ id, title, agent: assignee ?? "", needs: dependsOn ?? [] })));
    }

    async #review() {
      this.#draw();
      this.#graph.select(this.#selected.id);
      this.#checking?.abort();
      const { signal } = (this.#checking = new AbortController());
      const body = new URLSearchParams({ tasks: this.#stored.value, run: this.dataset.run, team: this.#stored.form.elements.team?.value ?? "" });
      const headers = { "X-CSRFToken": document.querySelector("meta[name=csrf-token]").content };
      let faults = [{ message: "The server could not check the plan. Your edits are still here." }];
      try {
        const response = await fetch("/plans/check", { method: "POST", body, headers, signal });
        ({ agents: this.#agents, faults } = await response.json());
      } catch {
        if (signal.aborted) return;
      }
      this.#faults = faults.map(({ position, ...fault }) => ({ ...fault, task: this.#tasks[position] }));
      this.#showFaults();
    }

    #showFaults() {
      const faulty = new Set(this.#faults.map(({ task }) => task?.id));
      [...this.#part("list").options].forEach((option, at) => this.#label(option, this.#tasks[at], faulty.has(this.#tasks[at].id)));
      for (const node of this.#graph.querySelectorAll(".graph-node")) node.classList.toggle("faulty", faulty.has(node.dataset.task));
      this.#part("sound").hidden = this.#faults.length > 0;
      this.#part("faulty").hidden = !this.#faults.length;
      this.#part("fault-count").textContent = counted(this.#faults.length, "fault");
      this.#part("faults").replaceChildren(...this.#faults.slice(0, MOST_FAULTS_LISTED).map((fault) => this.#faultItem(fault)));
      this.#fields.showAgents(this.#selected, this.#agents);
      this.#fields.showFaults(this.#faults.filter(({ task }) => task === this.#selected));
    }

    #faultItem({ task, field, message }) {
      const item = document.createElement("li");
      if (task) {
        const button = Object.assign(document.createElement("button"), { type: "button", textContent: task.title || task.id });
        button.addEventListener("click", () => {
          if (!this.#tasks.includes(task)) return;
          this.#select(task, true);
          const control = this.#fields.control(field) ?? this.#fields.control("title");
          (control.querySelector(":checked[type=checkbox]") ?? control).focus();
        });
        item.append(button, ": ");
      }
      item.append(message);
      return item;
    }

    #part(name) {
      return this.querySelector(`[data-part="${name}"]`);
    }
  });
})();
