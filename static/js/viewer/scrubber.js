// Chooses the moment that the page shows. A moment of null is the latest one, which follows a live run.
(() => {
  "use strict";

  const { element } = omaweb;
  const { duration } = omaweb.viewer;
  const STEP_KEYS = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 };

  omaweb.viewer.Scrubber = class {
    #playing = null;
    #scene;

    constructor(bar, show) {
      const find = (selector) => bar.querySelector(selector);
      Object.assign(this, { show, range: find("input"), speed: find("select"), player: find("[data-play]") });
      Object.assign(this, { caption: find("output"), latest: find("[data-latest]"), marks: find(".scrubber-marks") });
      this.range.addEventListener("input", () => this.#jump(this.#momentAt((this.range.value / this.range.max) * this.#scene.axis.length)));
      this.range.addEventListener("keydown", (event) => {
        if (!STEP_KEYS[event.key]) return;
        event.preventDefault();
        this.#step(STEP_KEYS[event.key]);
      });
      for (const button of bar.querySelectorAll("[data-step]")) button.addEventListener("click", () => this.#step(+button.dataset.step));
      this.player.addEventListener("click", () => (this.#playing ? this.#pause() : this.#play()));
      this.latest.addEventListener("click", () => this.#jump(null));
    }

    draw(scene) {
      this.#scene = scene;
      const { trace, axis, moment, scrubbed } = scene;
      this.range.value = scrubbed ? (axis.positionOf(moment.time) / axis.length) * this.range.max : this.range.max;
      this.range.style.setProperty("--played", `${(this.range.value / this.range.max) * 100}%`);
      const events = trace.seq.toLocaleString("en");
      this.caption.textContent = scrubbed ? `${moment.seq.toLocaleString("en")} of ${events} · ${trace.types[moment.seq] || "queued"}` : `${events} events`;
      this.range.ariaValueText = `${duration(moment.time)}, event ${moment.seq} of ${trace.seq}`;
      this.latest.disabled = !scrubbed;
      this.latest.textContent = trace.ended ? "End" : "Live";
      this.#drawMarks(scene);
    }

    // Where a reviewer was asked, and where a task failed. Marks that would cover each other are drawn once.
    #drawMarks({ trace, axis }) {
      const marks = (name, times) => [...new Set(times.map((time) => Math.round((axis.positionOf(time) / axis.length) * 200) / 2))]
        .map((percent) => Object.assign(element("i", name), { style: `left: ${percent}%` }));
      this.marks.replaceChildren(
        ...marks("asked", trace.waits.filter((span) => span.kind === "approval").map((span) => span.start)),
        ...marks("failed", trace.tasks.filter((task) => task.status === "failed").map((task) => task.end)));
    }

    #momentAt(position) {
      const { trace, axis } = this.#scene;
      const time = axis.timeAt(position);
      return position >= axis.length ? null : { seq: position ? trace.seqAt(time) : 0, time };
    }

    #set(moment) {
      // Several keys can arrive before the next drawing.
      Object.assign(this.#scene, { moment: moment ?? this.#scene.trace.latest, scrubbed: Boolean(moment) });
      this.show(moment);
    }

    #jump(moment) {
      this.#pause();
      this.#set(moment);
    }

    #step(events) {
      const { trace, moment } = this.#scene;
      const seq = Math.max(0, moment.seq + events);
      this.#jump(seq >= trace.seq ? null : { seq, time: trace.times[seq] });
    }

    #play() {
      const { axis, moment, scrubbed } = this.#scene;
      let position = scrubbed ? axis.positionOf(moment.time) : 0;
      let previous;
      const advance = (now) => {
        position += (now - (previous ?? now)) * this.speed.value;
        previous = now;
        const next = this.#momentAt(position);
        this.#set(next);
        if (next) this.#playing = requestAnimationFrame(advance);
        else this.#pause();
      };
      this.#playing = requestAnimationFrame(advance);
      this.player.ariaPressed = true;
    }

    #pause() {
      cancelAnimationFrame(this.#playing);
      this.#playing = null;
      this.player.ariaPressed = false;
    }
  };
})();
