// Two tables. A `Grid` has in the page only the rows and columns that are in view, so its cost
// does not depend on its size. `table` is for a few rows.

import { fill, h } from "../lib/dom.js";

const ROW_PX = 24;
const CHARACTER_PX = 7.25;
const PADDING_PX = 18;
const SPARE_ROWS = 12; // Drawn beyond each edge.
const NEAR_END_ROWS = 900;

/** Each column is { title, render(row), isNumber }. */
export function table(columns, rows) {
  const kind = (column) => ({ class: column.isNumber && "number" });
  const line = (row) =>
    h(
      "tr",
      columns.map((column) => h("td", kind(column), column.render(row))),
    );
  const titles = columns.map((column) => h("th", kind(column), column.title));
  return h("table.table", h("thead", h("tr", titles)), h("tbody", rows.map(line)));
}

export class Grid {
  #columns = [];
  #rows = [];
  #drawn = new Map();
  #window = [];
  #current = -1;
  #options;
  #head = h("div.grid-head", { role: "row" });
  #body = h("div.grid-body", { role: "rowgroup", onclick: (event) => this.#onClick(event) });
  footer = h("div.grid-foot");

  /** The options are onOpen(row), onMove(row), onScroll(), onNearEnd() and rowClass(row). */
  constructor(label, options = {}) {
    this.#options = options;
    const attributes = {
      role: "grid",
      tabindex: 0,
      "aria-label": label,
      onkeydown: (event) => this.#onKey(event),
      onscroll: () => {
        this.#draw();
        options.onScroll?.();
      },
    };
    this.element = h("div.grid", attributes, this.#head, this.#body, this.footer);
    new ResizeObserver(() => this.#draw()).observe(this.element);
  }

  /** As for `table`, with a width in `characters`. One that `grows` takes the room that is left. */
  setColumns(columns) {
    let left = 0;
    this.#columns = columns.map((column) => {
      const width = Math.ceil(column.characters * CHARACTER_PX + PADDING_PX);
      left += width;
      return { ...column, width, left: left - width };
    });
    for (const part of [this.#head, this.#body]) part.style.minWidth = `${left}px`;
    this.#window = [];
    this.#draw();
  }

  /** The first rows must be the same as before, unless `shift` says how far they have moved. */
  setRows(rows, shift = 0) {
    const top = this.element.scrollTop;
    this.#rows = rows;
    this.#body.style.height = `${rows.length * ROW_PX}px`;
    this.element.ariaRowCount = rows.length;
    if (shift) {
      this.#window = [];
      this.#current = this.#current < 0 ? -1 : Math.max(-1, this.#current + shift);
      if (top) this.element.scrollTop = top + shift * ROW_PX;
    }
    this.#draw();
  }

  reset(rows) {
    this.#window = [];
    this.#current = -1;
    this.element.scrollTop = 0;
    this.setRows(rows);
  }

  get firstShown() {
    return Math.ceil(this.element.scrollTop / ROW_PX);
  }

  /** Scrolls a row to the middle. */
  reveal(index) {
    this.element.scrollTop = index * ROW_PX - this.element.clientHeight / 2;
  }

  /** Makes a row the current one, and brings it into view. */
  moveTo(index) {
    this.#drawn.get(this.#current)?.setAttribute("aria-selected", false);
    this.#current = index;
    if (index < 0) return;
    const { scrollTop, clientHeight } = this.element;
    const [top, room] = [index * ROW_PX, clientHeight - 3 * ROW_PX];
    this.element.scrollTop = Math.min(top, Math.max(scrollTop, top - room));
    this.#draw();
    this.#drawn.get(index)?.setAttribute("aria-selected", true);
  }

  step(by) {
    if (!this.#rows.length) return;
    this.element.focus();
    const from = this.#current < 0 ? this.firstShown - 1 : this.#current;
    this.moveTo(Math.max(0, Math.min(this.#rows.length - 1, from + by)));
    this.#options.onMove?.(this.#rows[this.#current]);
  }

  #onClick({ target }) {
    const line = target.closest(".grid-row");
    if (!line || !getSelection().isCollapsed) return;
    this.moveTo(line.ariaRowIndex - 1);
    this.#options.onOpen?.(this.#rows[this.#current]);
  }

  #onKey(event) {
    if (event.target !== this.element) return;
    const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (by) this.step(by);
    else if (event.key !== "Enter" || this.#current < 0) return;
    else this.#options.onOpen?.(this.#rows[this.#current]);
    event.preventDefault();
  }

  #draw() {
    const { scrollTop, scrollLeft, clientHeight, clientWidth } = this.element;
    const shown = this.#columns.filter(
      ({ left, width, grows }) =>
        (grows || left + width > scrollLeft) && left < scrollLeft + clientWidth,
    );
    if (shown[0] !== this.#window[0] || shown.length !== this.#window.length) {
      this.#window = shown;
      this.#drawn.clear();
      fill(this.#body);
      fill(
        this.#head,
        this.#cells("columnheader", (column) => column.title),
      );
    }
    const first = Math.max(0, Math.floor(scrollTop / ROW_PX) - SPARE_ROWS);
    const end = Math.min(this.#rows.length, (scrollTop + clientHeight) / ROW_PX + SPARE_ROWS);
    for (const [index, line] of this.#drawn) {
      if (index >= first && index < end) continue;
      line.remove();
      this.#drawn.delete(index);
    }
    // Lines stay in order in the page, for those who select text or listen to it.
    for (let index = first, previous = null; index < end; index++) {
      if (!this.#drawn.has(index)) {
        this.#drawn.set(index, this.#line(index));
        if (previous) previous.after(this.#drawn.get(index));
        else this.#body.prepend(this.#drawn.get(index));
      }
      previous = this.#drawn.get(index);
    }
    if (clientHeight && end + NEAR_END_ROWS > this.#rows.length) this.#options.onNearEnd?.();
  }

  #line(index) {
    const row = this.#rows[index];
    const attributes = {
      role: "row",
      class: this.#options.rowClass?.(row),
      "aria-rowindex": index + 1,
      "aria-selected": index === this.#current,
      style: { top: `${index * ROW_PX}px` },
    };
    return h(
      "div.grid-row",
      attributes,
      this.#cells("gridcell", (column) => column.render(row)),
    );
  }

  #cells(role, content) {
    return this.#window.map((column, place) => {
      const style = {
        width: `${column.width}px`,
        marginLeft: place ? "" : `${column.left}px`,
        flexGrow: column.grows ? 1 : "",
      };
      return h("div", { role, style, class: column.isNumber && "number" }, content(column));
    });
  }
}
