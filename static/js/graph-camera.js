// Pan and zoom for a graph's canvas. Until the reader moves it, it shows as much as can be read, around what matters.
(() => {
  "use strict";

  const { clamp, READABLE_SCALE } = omaweb;
  const MARGIN = { side: 14, top: 44, bottom: 10 };
  const DRAG_PIXELS = 4;

  omaweb.GraphCamera = class {
    #x = 0;
    #y = 0;
    #scale = 1;
    #size = { width: 0, height: 0 };
    // The least scale at which it frames the graph by itself, or null once the reader has moved it.
    #framing = READABLE_SCALE;

    // `subjects` gives the elements that matter most. `onMove` gets the part of the canvas that is in sight.
    constructor(view, canvas, { subjects, onMove, onResize }) {
      Object.assign(this, { view, canvas, subjects, onMove });
      view.addEventListener("pointerdown", (event) => this.#drag(event));
      view.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
      new ResizeObserver(() => view.clientHeight && onResize()).observe(view);
    }

    get room() {
      const { clientWidth, clientHeight } = this.view;
      return { width: (clientWidth || 800) - 2 * MARGIN.side, height: (clientHeight || 360) - MARGIN.top - MARGIN.bottom };
    }

    resize(size) {
      this.#size = size;
      if (this.#framing === null) this.#move(this.#x, this.#y, this.#scale);
      else this.frame(this.#framing);
    }

    frame(leastScale = READABLE_SCALE) {
      const { room } = this;
      this.#framing = leastScale;
      this.#moveWithin(Infinity, Infinity, clamp(leastScale, Math.min(room.width / this.#size.width, room.height / this.#size.height), 1));
      this.follow();
    }

    // Goes to what matters, unless some of it is in sight or the reader has taken over.
    follow() {
      if (this.#framing === null) return;
      const subjects = this.subjects();
      if (subjects.length && !subjects.some((element) => this.#inSight(element))) this.#centre(subjects[0]);
    }

    zoom(factor, x = this.view.clientWidth / 2, y = this.view.clientHeight / 2) {
      const scale = clamp(0.05, this.#scale * factor, 2);
      const ratio = scale / this.#scale;
      this.#framing = null;
      this.#move(x - (x - this.#x) * ratio, y - (y - this.#y) * ratio, scale);
    }

    // Centres an element, unless it is in sight at `leastScale` or more.
    show(element, leastScale = 0) {
      if (this.#scale < leastScale) this.zoom(1 / this.#scale);
      if (!this.#inSight(element)) this.#centre(element);
    }

    // Centres a point of the canvas.
    lookAt(x, y) {
      this.#framing = null;
      this.#moveWithin(this.view.clientWidth / 2 - x * this.#scale, this.view.clientHeight / 2 - y * this.#scale);
    }

    #inSight(element) {
      const [view, box] = [this.view, element].map((each) => each.getBoundingClientRect());
      return box.left >= view.left && box.right <= view.right && box.top >= view.top + MARGIN.top - 2 && box.bottom <= view.bottom;
    }

    #centre(element) {
      const [view, box] = [this.view, element].map((each) => each.getBoundingClientRect());
      const across = view.left + view.width / 2 - box.left - box.width / 2;
      this.#moveWithin(this.#x + across, this.#y + view.top + (view.height + MARGIN.top) / 2 - box.top - box.height / 2);
    }

    // Leaves no empty room on one side while the graph is cut off on the other.
    #moveWithin(x, y, scale = this.#scale) {
      const { room } = this;
      const within = (offset, margin, spare) => margin + (spare >= 0 ? spare / 2 : clamp(spare, offset - margin, 0));
      this.#move(within(x, MARGIN.side, room.width - this.#size.width * scale), within(y, MARGIN.top, room.height - this.#size.height * scale), scale);
    }

    #move(x, y, scale) {
      [this.#x, this.#y, this.#scale] = [x, y, scale];
      const { clientWidth, clientHeight } = this.view;
      this.canvas.style.transform = `translate(${Math.round(x)}px, ${Math.round(y)}px) scale(${scale})`;
      this.onMove({ x: -x / scale, y: -y / scale, width: clientWidth / scale, height: clientHeight / scale });
    }

    // A pinch arrives as a wheel with Ctrl. A plain wheel pans to the graph's edge, and then scrolls the page.
    #wheel(event) {
      if (event.ctrlKey || event.metaKey) {
        event.preventDefault();
        const { left, top } = this.view.getBoundingClientRect();
        return this.zoom(Math.exp(-clamp(-30, event.deltaY, 30) / 120), event.clientX - left, event.clientY - top);
      }
      const before = this.canvas.style.transform;
      this.#moveWithin(this.#x - event.deltaX, this.#y - event.deltaY);
      if (this.canvas.style.transform === before) return;
      event.preventDefault();
      this.#framing = null;
    }

    #drag(down) {
      if (down.button || down.target.closest(".graph-bar > *")) return;
      const [x, y] = [this.#x, this.#y];
      const dragging = new AbortController();
      addEventListener("pointermove", (move) => {
        const [across, downward] = [move.clientX - down.clientX, move.clientY - down.clientY];
        if (!this.view.hasPointerCapture(down.pointerId) && Math.hypot(across, downward) < DRAG_PIXELS) return;
        // Capturing also keeps the drag from ending in a click on a node.
        this.view.setPointerCapture(down.pointerId);
        this.#framing = null;
        this.#move(x + across, y + downward, this.#scale);
      }, dragging);
      for (const type of ["pointerup", "pointercancel"]) addEventListener(type, () => dragging.abort(), dragging);
    }
  };
})();
