// The time axis. A long spell in which the run only waited is squeezed, so that it does not flatten the work.
(() => {
  "use strict";

  const { duration } = omaweb.viewer;
  const SHORTEST_BREAK_MS = 3000;
  const BREAK_SHARE = 0.1;
  const STEPS = [1, 2, 5, 10, 20, 50, 100, 200, 500]
    .concat([1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200].map((seconds) => seconds * 1000));

  function idleIntervals(trace, moment) {
    const waits = [trace.readyInterval(trace.root, moment), ...trace.waits.map((span) => trace.interval(span, moment))];
    if (!waits.some(([start, end]) => end - start > SHORTEST_BREAK_MS)) return [];
    const working = [...trace.spans.values()].filter((span) => span.kind === "model" || (span.kind === "tool" && !span.children.length && !span.external));
    const edgesOf = (intervals, weight) => intervals.flatMap(([start, end]) => [[start, weight], [end, -weight]]);
    // Any one piece of work outweighs all the waits, so the sum is positive only while nothing works.
    const edges = [...edgesOf(waits, 1), ...edgesOf(working.map((span) => trace.interval(span, moment)), -waits.length)];
    const idle = [];
    let sum = 0;
    for (const [time, weight] of edges.sort((a, b) => a[0] - b[0] || b[1] - a[1])) {
      if (sum <= 0 && sum + weight > 0) idle.push([time, time]);
      if (sum > 0) idle.at(-1)[1] = time;
      sum += weight;
    }
    return idle;
  }

  omaweb.viewer.Axis = class {
    // Each piece maps the times from `start` to `end` onto the positions from `from` to `to`.
    pieces = [];
    length = 0;

    constructor(trace) {
      const moment = trace.latest;
      const idle = idleIntervals(trace, moment);
      const busy = Math.max(1, idle.reduce((rest, [start, end]) => rest - (end - start), moment.time));
      const breaks = idle.filter(([start, end]) => end - start > Math.max(SHORTEST_BREAK_MS, busy / 4));
      let time = 0;
      for (const [start, end] of breaks) {
        this.#extend(time, start, start - time, false);
        this.#extend(start, (time = end), busy * BREAK_SHARE, true);
      }
      this.#extend(time, moment.time, moment.time - time, false);
      this.length ||= 1;
    }

    #extend(start, end, length, squeezed) {
      this.pieces.push({ start, end, from: this.length, to: (this.length += length), squeezed });
    }

    positionOf(time) {
      const { start, end, from, to } = this.pieces.find((piece) => time <= piece.end) ?? this.pieces.at(-1);
      return from + ((time - start) / (end - start || 1)) * (to - from);
    }

    timeAt(position) {
      const { start, end, from, to } = this.pieces.find((piece) => position <= piece.to) ?? this.pieces.at(-1);
      return start + ((position - from) / (to - from || 1)) * (end - start);
    }

    // About `count` labels between two positions. After a break they count from its end.
    ticks(first, last, count) {
      const step = STEPS.find((each) => each >= (last - first) / count) ?? Math.ceil((last - first) / count / 864e5) * 864e5;
      return this.pieces.filter((piece) => !piece.squeezed).flatMap(({ from, to }, index) => {
        const ticks = [];
        const stop = Math.min(to, last) - step / 2;
        for (let offset = Math.max(index ? step : 0, Math.ceil((first - from) / step) * step); from + offset < stop; offset += step) {
          const label = offset >= 1000 && step < 1000 ? `${offset / 1000} s` : duration(offset);
          ticks.push({ position: from + offset, label: index ? `+${label}` : label });
        }
        return ticks;
      });
    }
  };
})();
