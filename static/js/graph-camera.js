// Pan and zoom for a graph's canvas. It keeps the whole graph in view until the reader moves it.
(() => {
  "use strict";

  const MARGIN = { side: 16, top: 46, bottom: 12 };
  const DRAG_PIXELS = 4;

  omaweb.GraphCamera = class {
    #x = 0;
    #y = 0;
    #scale = 1;
    #size = { width: 0, height: 0 };
    #fitted = true;

    constructor(view, canvas, onResize) {
      Object.assign(this, { view, canvas });
      view.addEventListener("pointerdown", (event) => this.#drag(event));
      view.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
      new ResizeObserver(() => this.#fitted && view.clientHeight && onResize()).observe(view);
    }

    get room() {
      const { clientWidth, clientHeight } = this.view;
      return { width: (clientWidth || 800) - 2 * MARGIN.side, height: (clientHeight || 360) - MARGIN.top - MARGIN.bottom };
    }

    resize(size) {
      this.#size = size;
      if (this.#fitted) this.fit();
    }

    fit() {
      const { room } = this;
      const { width, height } = this.#size;
      const scale = Math.min(1, room.width / width, room.height / height);
      this.#move(MARGIN.side + (room.width - width * scale) / 2, MARGIN.top + (room.height - height * scale) / 2, scale);
      this.#fitted = true;
    }

    zoom(factor, x = this.view.clientWidth / 2, y = this.view.clientHeight / 2) {
      const scale = Math.min(2, Math.max(0.05, this.#scale * factor));
      const ratio = scale / this.#scale;
      this.#move(x - (x - this.#x) * ratio, y - (y - this.#y) * ratio, scale);
    }

    // Centres an element, unless it is in sight at `smallestScale` or more.
    show(element, smallestScale = 0) {
      const view = this.view.getBoundingClientRect();
      const box = element.getBoundingClientRect();
      const inSight = box.left >= view.left && box.right <= view.right && box.top >= view.top && box.bottom <= view.bottom;
      if (inSight && this.#scale >= smallestScale) return;
      const x = this.#x + view.left + view.width / 2 - box.left - box.width / 2;
      this.#move(x, this.#y + view.top + view.height / 2 - box.top - box.height / 2, this.#scale);
      if (this.#scale < smallestScale) this.zoom(1 / this.#scale);
    }

    #move(x, y, scale) {
      [this.#x, this.#y, this.#scale, this.#fitted] = [x, y, scale, false];
      this.canvas.style.transform = `translate(${Math.round(x)}px, ${Math.round(y)}px) scale(${scale})`;
    }

    // A plain wheel scrolls the page. A pinch arrives as a wheel with Ctrl.
    #wheel(event) {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      const { left, top } = this.view.getBoundingClientRect();
      this.zoom(Math.exp(-Math.max(-30, Math.min(30, event.deltaY)) / 120), event.clientX - left, event.clientY - top);
    }

    #drag(down) {
      if (down.button || down.target.closest(".graph-search, .graph-tools")) return;
      const [x, y] = [this.#x, this.#y];
      const dragging = new AbortController();
      addEventListener("pointermove", (move) => {
        const [across, downward] = [move.clientX - down.clientX, move.clientY - down.clientY];
        if (!this.view.hasPointerCapture(down.pointerId) && Math.hypot(across, downward) < DRAG_PIXELS) return;
        // Capturing also keeps the drag from ending in a click on a node.
        this.view.setPointerCapture(down.pointerId);
        this.#move(x + across, y + downward, this.#scale);
      }, dragging);
      for (const type of ["pointerup", "pointercancel"]) addEventListener(type, () => dragging.abort(), dragging);
    }
  };
})();
