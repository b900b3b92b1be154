// The two handles of a tile. Each is dragged, or takes the arrow keys.

import { iconButton } from "../ui/controls.js";

const COLUMNS = 12;
const [LEAST_COLUMNS, MOST_ROWS] = [2, 6];
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** In the board's columns and rows. Another client may have saved anything. */
export function sizeOf({ width, height, display }) {
  const within = (value, least, most, usual) =>
    Number.isInteger(value) ? Math.max(least, Math.min(most, value)) : usual;
  return {
    width: within(width, LEAST_COLUMNS, COLUMNS, display === "figure" ? 3 : 6),
    height: within(height, 1, MOST_ROWS, display === "figure" ? 1 : 2),
  };
}

export function applySize(element, { width, height }) {
  element.style.gridArea = `span ${height} / span ${width}`;
}

/** `onMove(other)` gets the element of the tile whose place this one is to take. */
export function moveHandle(element, onMove) {
  let over;
  const mark = (other) => {
    over?.classList.remove("landing");
    over = other === element ? null : other;
    over?.classList.add("landing");
  };
  return handle("grip", "Move: drag, or use the arrow keys", {
    onDrag: (_, { clientX, clientY }) =>
      mark(document.elementFromPoint(clientX, clientY)?.closest(".panel")),
    onDrop: () => over && onMove(over),
    onEnd: () => mark(null),
    onArrow: ([right, down]) => {
      const other = right + down < 0 ? element.previousElementSibling : element.nextElementSibling;
      if (other) onMove(other);
    },
  });
}

/** `present()` gives the size that is saved. */
export function sizeHandle(element, present, onResize) {
  const grown = ([right, down]) =>
    sizeOf({ width: present().width + right, height: present().height + down });
  const propose = (size) => {
    if (size.width !== present().width || size.height !== present().height) onResize(size);
  };
  const dragged = (pixels) => {
    const { gridAutoRows, rowGap } = getComputedStyle(element.parentElement);
    const [row, gap] = [gridAutoRows, rowGap].map(Number.parseFloat);
    const units = [(element.parentElement.clientWidth + gap) / COLUMNS, row + gap];
    return grown(pixels.map((distance, axis) => Math.round(distance / units[axis])));
  };
  return handle("corner", "Resize: drag, or use the arrow keys", {
    onDrag: (pixels) => applySize(element, dragged(pixels)),
    onDrop: (pixels) => propose(dragged(pixels)),
    onEnd: () => applySize(element, present()),
    onArrow: (arrow) => propose(grown(arrow)),
  });
}

function handle(name, label, { onDrag, onDrop, onEnd, onArrow }) {
  let from = null;
  const moved = (event) => [event.clientX - from.clientX, event.clientY - from.clientY];
  const element = iconButton(name, label, null, {
    onpointerdown: (event) => {
      if (event.button) return;
      from = event;
      element.setPointerCapture(event.pointerId);
    },
    onpointermove: (event) => from && onDrag(moved(event), event),
    onpointerup: (event) => {
      if (from) onDrop(moved(event));
      end();
    },
    onpointercancel: () => end(),
    onkeydown: (event) => {
      if (!ARROWS[event.key]) return;
      event.preventDefault();
      onArrow(ARROWS[event.key]);
    },
  });
  const end = () => {
    from = null;
    onEnd();
  };
  element.classList.add("handle", name);
  return element;
}
