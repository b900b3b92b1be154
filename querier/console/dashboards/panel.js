// A tile on show. It asks its own question, so one that fails or is slow holds up no other.

import { fill, h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { text } from "../lib/values.js";
import { display, displayOf } from "../sql/display.js";
import { run } from "../sql/result.js";
import { selectionOf } from "../sql/selection.js";
import { iconButton } from "../ui/controls.js";
import { confirmation, menu, menuItem } from "../ui/overlays.js";
import { empty, Slot } from "../ui/states.js";
import { applySize, moveHandle, sizeHandle, sizeOf } from "./arranging.js";
import { withoutTile, withTile, withTileMoved } from "./store.js";

const MAX_TABLE_ROWS = 1000;

export class Panel {
  #app;
  #board;
  #lifetime = new AbortController();
  #signal;
  #title = h("h2.cut");
  #body;
  #tile;
  #asked;
  #running = 0;

  constructor(app, board, id, signal) {
    this.#app = app;
    this.#board = board;
    this.#signal = AbortSignal.any([signal, this.#lifetime.signal]);
    this.#body = new Slot("div.fill", this.#signal);
    this.element = h("section.card.panel", { "data-tile": id });
    const move = (other) => board.arrange(withTileMoved(id, other.dataset.tile));
    const resize = (size) => board.arrange(withTile(id, size));
    fill(
      this.element,
      h(
        "header.row",
        this.#title,
        h("span.push"),
        board.isOwn && moveHandle(this.element, move),
        menu(iconButton("more", "Tile menu"), () => this.#menuItems()),
      ),
      this.#body.element,
      board.isOwn && sizeHandle(this.element, () => sizeOf(this.#tile), resize),
    );
  }

  /** It runs again only if the question is new. */
  show(tile, range) {
    this.#tile = tile;
    this.element.ariaLabel = this.#title.title = this.#title.textContent = text(tile.title);
    applySize(this.element, sizeOf(tile));
    const asked = JSON.stringify([tile.sql, tile.display, range]);
    if (asked !== this.#asked) this.reload();
    this.#asked = asked;
  }

  reload() {
    this.#body.load(this.#draw);
  }

  async refresh() {
    if (this.#running) return;
    const { scrollTop = 0, scrollLeft = 0 } = this.element.querySelector(".grid") ?? {};
    await this.#body.refresh(this.#draw);
    if (scrollTop || scrollLeft) this.element.querySelector(".grid")?.scroll(scrollLeft, scrollTop);
  }

  remove() {
    this.#lifetime.abort();
    this.element.remove();
  }

  #draw = async (loading) => {
    const [{ sql }, kind] = [this.#tile, displayOf(this.#tile.display)];
    if (typeof sql !== "string") return empty("This tile has no SQL", "Edit it to give it some.");
    const most = kind === "table" ? MAX_TABLE_ROWS : undefined;
    this.#running++;
    try {
      const result = await run(this.#app.api, sql, this.#board.range, loading, most);
      const cut =
        result.isCut && h("small.cut-short", `The first ${count(result.records.length)} rows`);
      return [display(this.#app, result, kind, this.#signal), cut];
    } finally {
      this.#running--;
    }
  };

  #menuItems() {
    const { router, session } = this.#app;
    const [board, tile] = [this.#board, this.#tile];
    const link = (label, page, values) =>
      h("a.menu-item", { href: router.href(page, { ...values, ...board.range }) }, label);
    const inSql = { sql: text(tile.sql), view: displayOf(tile.display) };
    const { table, clauses } = selectionOf(inSql.sql) ?? {};
    const remove = () => {
      const act = () => board.change(withoutTile(tile.tile_id));
      const consequence = "It goes from this dashboard for everybody.";
      confirmation(`Remove ${text(tile.title)}?`, consequence, "Remove it", act, this.#signal);
    };
    return [
      board.isOwn && link("Edit", "sql", { ...inSql, dashboard: board.id, tile: tile.tile_id }),
      session.may("query") && link("Open in SQL", "sql", inSql),
      board.streams.includes(table) &&
        link("Show the logs", "explore", { stream: table, where: clauses.WHERE }),
      board.isOwn && menuItem("Remove", remove),
    ];
  }
}
