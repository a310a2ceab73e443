// The spans that the server folded. Each carries its seqs, so any moment, {seq, time}, is a matter of comparing.
(() => {
  "use strict";

  const WAITS = new Set(["approval", "wait"]);
  const UNSTARTED = new Set(["queued", "pending"]);

  omaweb.viewer.Trace = class {
    spans = new Map();
    tasks = [];
    waits = [];
    times = [0];
    types = [""];
    root;
    #clockOffset = 0;

    apply(update) {
      for (const { phases, ...fields } of update.spans) {
        const span = Object.assign(this.spans.get(fields.id) ?? this.#add(fields), fields, { phases: read(phases) });
        if (span.tokens === undefined) continue;
        for (let each = span; each; each = each.above) each.lastSpentSeq = Math.max(each.lastSpentSeq, span.endSeq);
      }
      for (const [time, type] of update.events) {
        this.times.push(time);
        this.types.push(type);
      }
      this.#clockOffset = update.now - performance.now();
    }

    #add({ id, kind, parent }) {
      const above = this.spans.get(parent);
      const span = { children: [], above, depth: above ? above.depth + 1 : 0, waits: WAITS.has(kind), lastSpentSeq: 0 };
      span.task = kind === "task" ? span : above?.task;
      this.spans.set(id, span);
      above?.children.push(span);
      this.root ??= span;
      if (kind === "task") this.tasks.push(span);
      if (kind === "approval" && span.task) (span.task.approvals ??= []).push(span);
      if (span.waits) this.waits.push(span);
      return span;
    }

    get seq() {
      return this.times.length - 1;
    }

    get ended() {
      return this.root.endSeq !== undefined;
    }

    get latest() {
      return { seq: this.seq, time: this.root.end ?? Math.max(this.times.at(-1), performance.now() + this.#clockOffset) };
    }

    // The last event at or before a time.
    seqAt(time) {
      let [low, high] = [0, this.seq];
      while (low < high) {
        const middle = Math.ceil((low + high) / 2);
        if (this.times[middle] <= time) low = middle;
        else high = middle - 1;
      }
      return low;
    }

    phase(span, { seq }) {
      return span.phases?.findLast((phase) => phase.seq <= seq);
    }

    exists(span, moment) {
      return span.seq <= moment.seq && this.phase(span, moment)?.status !== "removed";
    }

    status(span, moment) {
      if (span.endSeq <= moment.seq) return span.status;
      if (span.seq > moment.seq) return "pending";
      if (span.approvals?.some(({ seq, endSeq }) => seq <= moment.seq && !(endSeq <= moment.seq))) return "suspended";
      return this.phase(span, moment)?.status ?? (span.waits ? "suspended" : "running");
    }

    note(span, moment) {
      return span.noteIsOutcome && span.endSeq > moment.seq ? undefined : span.note;
    }

    // [start, end] as far as the moment, or undefined before the span starts.
    interval(span, { seq, time }) {
      if (span.startSeq <= seq) return [span.start, span.endSeq <= seq ? span.end : time];
    }

    // When a run or a task was ready, but had no worker or no slot.
    readyInterval(span, { seq, time }) {
      const index = span.phases?.findIndex((phase) => UNSTARTED.has(phase.status) && phase.seq <= seq) ?? -1;
      if (index < 0) return;
      const next = span.phases.slice(index).find((phase) => !UNSTARTED.has(phase.status));
      return [this.times[span.phases[index].seq], next?.seq <= seq ? this.times[next.seq] : time];
    }

    // Kept with the span, because each frame asks for all of them and few of them change.
    totals(span, moment) {
      const seq = Math.min(moment.seq, span.lastSpentSeq);
      if (span.totals?.seq === seq) return span.totals;
      const own = span.tokens !== undefined && span.endSeq <= seq;
      const sum = { seq, tokens: own ? span.tokens : 0, cost: own ? (span.cost ?? null) : 0, estimated: own && Boolean(span.estimated) };
      for (const child of span.children) {
        const { tokens, cost, estimated } = this.totals(child, moment);
        sum.tokens += tokens;
        sum.cost = sum.cost === null || cost === null ? null : sum.cost + cost;
        sum.estimated ||= estimated;
      }
      return (span.totals = sum);
    }

    // From the task that ended last, back through the dependency that held up each one.
    criticalPath(moment) {
      const endOf = (task) => (task.endSeq <= moment.seq ? task.endSeq : moment.seq + 1);
      const lastOf = (tasks) => tasks.filter((task) => task.startSeq <= moment.seq).reduce((a, b) => (a && endOf(a) >= endOf(b) ? a : b), null);
      const path = new Set();
      for (let task = lastOf(this.tasks); task; task = lastOf(this.phase(task, moment).needs.map((id) => this.spans.get(id)))) path.add(task.id);
      return path;
    }
  };

  // A phase names its dependencies only when they differ from the one before.
  function read(phases) {
    let needs = [];
    return phases?.map(([seq, status, agent, changed]) => ({ seq, status, agent, needs: (needs = changed ?? needs) }));
  }
})();
