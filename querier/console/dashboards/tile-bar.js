// A tile is written on the SQL page, under this bar. `dashboard` in the URL says for which, and
// `tile` is missing if it is a new one.

import { h } from "../lib/dom.js";
import { text } from "../lib/values.js";
import { button } from "../ui/controls.js";
import { form, input } from "../ui/forms.js";
import { Slot } from "../ui/states.js";
import { boardPath, changeBoard, newTile, withTile } from "./store.js";

/** `written()` gives the `sql`, `display` and `range` on the page. */
export function tileBar({ api, router }, params, { written, onLeave }, signal) {
  const [id, tileId] = [params.get("dashboard"), params.get("tile")];
  const slot = new Slot("div.tile-bar", signal);
  const leave = () => {
    const { range } = written();
    onLeave();
    router.set({ dashboard: null, tile: null }, { replace: true });
    router.go("dashboards", { id, ...range });
  };
  const save = async ({ title }) => {
    const { sql, display } = written();
    if (!sql.trim()) throw new Error("Write the tile's query first.");
    const tile = { title, sql, display };
    if (tileId) await changeBoard(api, id, withTile(tileId, tile));
    else await api.send("PUT", `${boardPath(id)}/add_tile`, { body: newTile(tile) });
    leave();
  };
  slot.load(async (loading) => {
    const board = await api.get(boardPath(id), loading);
    const value = text(board.tiles.find(({ tile_id }) => tile_id === tileId)?.title);
    const label = "Title of the tile";
    const fields = [
      h("span.cut", tileId ? "A tile of " : "A new tile for ", h("strong", board.title)),
      input("title", { value, required: true, placeholder: label, "aria-label": label }),
    ];
    return [form(fields, "Save tile", save), button("Discard", leave, { look: "quiet" })];
  });
  return slot;
}
