// The rows of a search. They load as one scrolls, and memory stays bounded: past a limit, the rows
// that were scrolled past longest ago are let go.

import { fill, h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { button } from "../ui/controls.js";
import { failure, loading, Slot } from "../ui/states.js";
import { Grid } from "../ui/table.js";
import { gridColumns, rowClass, rowsOf } from "./lines.js";
import { noRows } from "./no-rows.js";

const FIRST_PAGE = 100;
const LATER_PAGE = 1000;
const MAX_ROWS = 200_000;
const MAX_CHARACTERS = 200e6;
const MAX_LIVE_ROWS = 5000;

export class Rows {
  #app;
  #actions;
  #slot;
  #search; // What is shown, and the signal that lasts as long as it is.
  #signal;
  #chosen;
  #rows = [];
  #characters = 0;
  #next = null;
  #isLoading = false;
  #waiting = []; // Live rows, newest first, held back while someone is reading.
  #isHeld = false;
  #pill = h("div.pill");

  constructor(app, actions, lifetime) {
    this.#app = app;
    this.#actions = actions;
    this.#slot = new Slot("div.fill", lifetime);
    this.grid = new Grid("Rows", {
      onOpen: actions.openRow,
      onMove: (row) => this.#isHeld && actions.openRow(row),
      onScroll: () => this.#showWaiting(),
      onNearEnd: () => this.#loadMore(),
      rowClass: ({ record }) => rowClass(this.#search.stream, record),
    });
    this.element = h("div.fill.rows", this.#slot.element, this.#pill);
  }

  /** Resolves to the first page's rows, or to null if it fails. `ready` must happen first. */
  async load(search, ready) {
    this.#next = null;
    this.#waiting = [];
    fill(this.#pill);
    let first = null;
    const work = async (signal) => {
      await ready;
      const [page] = await Promise.all([
        this.#ask(search, FIRST_PAGE, null, signal),
        search.described,
      ]);
      signal.throwIfAborted();
      [this.#search, this.#signal, this.#isLoading] = [search, signal, false];
      first = rowsOf(page);
      this.#replace(first);
      this.#setNext(page.next);
      return first.length ? this.grid.element : noRows(this.#app, search);
    };
    await this.#slot.load(work, { retry: this.#actions.reload });
    return first;
  }

  /** The names of the columns, or null for the usual ones. */
  choose(names) {
    if (JSON.stringify(names) === JSON.stringify(this.#chosen)) return;
    this.#chosen = names;
    if (this.#search) this.#layOut();
  }

  /** While a row is open, live rows wait. */
  hold(isHeld) {
    this.#isHeld = isHeld;
    if (!isHeld) this.grid.moveTo(-1);
    this.#showWaiting();
  }

  arrive(records) {
    const rows = rowsOf({ records }).reverse();
    this.#waiting = bounded([...rows, ...this.#waiting], MAX_LIVE_ROWS + 1);
    this.#showWaiting();
  }

  #showWaiting() {
    const { length } = this.#waiting;
    if (!length) return;
    if (this.#isHeld || this.grid.element.scrollTop > 0 || this.grid.element.matches(":active")) {
      const jump = () => {
        this.grid.element.scrollTop = 0;
        this.#actions.openRow(null);
      };
      const number = length > MAX_LIVE_ROWS ? `Over ${count(MAX_LIVE_ROWS)}` : count(length);
      const label = `${number} new row${length > 1 ? "s" : ""}`;
      if (!this.#pill.querySelector("span")) {
        fill(this.#pill, button(h("span"), jump, { icon: "up", look: "primary" }));
      }
      fill(this.#pill.querySelector("span"), label);
      return;
    }
    const all = [...this.#waiting, ...this.#rows];
    const kept = bounded(all, MAX_LIVE_ROWS);
    this.#waiting = [];
    fill(this.#pill);
    if (kept.length < all.length) {
      this.#next = null;
      fill(this.grid.footer, "These are the latest rows. Stop live tail to go further back.");
    }
    if (this.#rows.length) {
      [this.#rows, this.#characters] = [kept, kept.reduce((sum, row) => sum + row.weight, 0)];
      this.grid.setRows(kept, length);
    } else {
      this.#replace(kept);
      this.#slot.show(this.grid.element);
    }
  }

  #replace(rows) {
    this.#rows = rows;
    this.#characters = weight(rows);
    this.grid.reset([]);
    this.#layOut();
    this.grid.setRows(rows);
  }

  #layOut() {
    const { stream, mark } = this.#search;
    const chosen = this.#chosen ?? stream.usual;
    const sample = this.#rows.slice(0, FIRST_PAGE);
    this.grid.setColumns(
      gridColumns({ stream, chosen, sample, mark, zone: this.#app.preferences.zone }),
    );
  }

  #ask(search, limit, cursor, signal) {
    return search.read("rows", { limit, cursor, order: search.order }, signal);
  }

  #setNext(next) {
    this.#next = next;
    fill(this.grid.footer, next ? loading("Loading more") : "No more rows in this range.");
  }

  async #loadMore() {
    const [cursor, signal] = [this.#next, this.#signal];
    // The first page is enough until someone scrolls, unless it does not fill the view.
    const { scrollTop, scrollHeight, clientHeight } = this.grid.element;
    if (!cursor || this.#isLoading || (!scrollTop && scrollHeight > clientHeight)) return;
    if (this.#characters > MAX_CHARACTERS && !scrollTop) return;
    this.#isLoading = true;
    try {
      const page = await this.#ask(this.#search, LATER_PAGE, cursor, signal);
      this.#isLoading = false;
      if (cursor === this.#next) this.#append(rowsOf(page), page.next);
    } catch (error) {
      if (signal.aborted) return;
      const retry = () => {
        this.#isLoading = false;
        this.#setNext(cursor);
        this.#loadMore();
      };
      fill(this.grid.footer, failure(error, retry));
    }
  }

  #append(rows, next) {
    this.#rows.push(...rows);
    this.#characters += weight(rows);
    this.#setNext(next);
    const isFull = this.#rows.length > MAX_ROWS || this.#characters > MAX_CHARACTERS;
    const gone = isFull ? Math.min(this.grid.firstShown, this.#rows.length >> 2) : 0;
    if (gone) {
      this.#characters -= weight(this.#rows.splice(0, gone));
      fill(this.#pill, button("Back to the first row", this.#actions.reload, { icon: "up" }));
    }
    this.grid.setRows(this.#rows, -gone);
  }
}

/** About how many characters the rows hold. */
function weight(rows) {
  let sum = 0;
  for (const { record } of rows) for (const name in record) sum += 16 + (record[name].length ?? 0);
  return sum;
}

function bounded(rows, most) {
  let room = MAX_CHARACTERS;
  const end = rows.findIndex((row, place) => {
    row.weight ??= weight([row]);
    room -= row.weight;
    return place >= most || room < 0;
  });
  return end < 0 ? rows : rows.slice(0, end);
}
