// A small map of a graph, shown while some of the graph is out of sight. Pressing or dragging on it moves the view.
(() => {
  "use strict";

  const { shape, byUrgency } = omaweb.graphCards;

  omaweb.GraphMap = class {
    #size = { width: 0, height: 0 };
    #marks = new Map();
    #window = shape("rect", { class: "graph-window" });

    constructor(svg, lookAt) {
      this.svg = svg;
      const point = ({ clientX, clientY }) => {
        const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(svg.getScreenCTM().inverse());
        lookAt(x, y);
      };
      svg.addEventListener("pointerdown", (event) => {
        svg.setPointerCapture(event.pointerId);
        point(event);
      });
      svg.addEventListener("pointermove", (event) => svg.hasPointerCapture(event.pointerId) && point(event));
    }

    draw(boxes, size) {
      this.#size = size;
      this.#marks = new Map(boxes.map((box) => [box, shape("rect", { x: box.left, y: box.top, width: box.width, height: box.height })]));
      this.svg.setAttribute("viewBox", `0 0 ${size.width} ${size.height}`);
      this.svg.replaceChildren(...this.#marks.values(), this.#window);
    }

    fill(box) {
      this.#marks.get(box).setAttribute("class", `is-${byUrgency(box.tasks)[0].status}`);
    }

    show({ x, y, width, height }) {
      const [left, top] = [Math.max(0, x), Math.max(0, y)];
      const [right, bottom] = [Math.min(this.#size.width, x + width), Math.min(this.#size.height, y + height)];
      const seen = { x: left, y: top, width: Math.max(0, right - left), height: Math.max(0, bottom - top) };
      for (const [name, value] of Object.entries(seen)) this.#window.setAttribute(name, value);
      this.svg.toggleAttribute("hidden", seen.width >= this.#size.width && seen.height >= this.#size.height);
    }
  };
})();
