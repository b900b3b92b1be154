// What opens from a row: its fields at the side, and its surroundings or its trace in a dialog.

import { latest } from "../lib/tasks.js";
import { dialog } from "../ui/overlays.js";
import { empty, Slot } from "../ui/states.js";
import { linesAround } from "./around.js";
import { detail } from "./detail.js";
import { traceView } from "./trace.js";

export class Inspector {
  #app;
  #actions;
  #onToggle;
  #panel;
  #row = null; // One from the list. A live row has no cursor, and so no place in the URL.
  #search;
  #shown = [];
  #nextDialog;
  #dialog = {};

  constructor(app, actions, onToggle, signal) {
    this.#app = app;
    this.#actions = actions;
    this.#onToggle = onToggle;
    this.#panel = new Slot("aside.detail", signal);
    this.#nextDialog = latest(signal);
    this.element = Object.assign(this.#panel.element, { hidden: true, ariaLabel: "Row" });
  }

  open(row) {
    this.#row = row;
    this.#app.router.set({ row: row?.cursor }, { replace: true });
  }

  update(search, params) {
    const cursor = params.get("row") ?? undefined;
    if (this.#row?.cursor !== cursor || search !== this.#search) this.#row = null;
    this.#search = search;
    this.element.hidden = !this.#row && !cursor;
    this.#onToggle(!this.element.hidden);
    const draw = (row) => detail(this.#app, search, row, this.#actions);
    const shown = [this.#row, cursor, search, params.getAll("col").join()];
    if (shown.some((part, place) => part !== this.#shown[place])) {
      if (cursor && !this.#row) this.#panel.load((signal) => this.#fetch(cursor, draw, signal));
      else this.#panel.show(this.#row && draw(this.#row));
    }
    this.#shown = shown;
    this.#updateDialog(search, params);
  }

  async #fetch(cursor, draw, signal) {
    const body = { cursor, lines: 1 };
    const { record } = await this.#app.api.read(this.#search.name, "context", body, signal);
    if (record) return draw({ record, cursor });
    return empty("That row is gone", "It may have been deleted. Press Esc to close this.");
  }

  #updateDialog(search, params) {
    const { router } = this.#app;
    const kind = ["trace", "around"].find((name) => params.get(name));
    if (kind !== this.#dialog.kind) {
      const signal = this.#nextDialog();
      this.#dialog = { kind, slot: new Slot("div.fill", signal) };
      const onDismiss = () => router.set({ trace: null, at: null, around: null, same: null });
      const title = kind === "trace" ? "Trace" : "Lines around";
      if (kind) dialog(title, this.#dialog.slot.element, { signal, onDismiss, isLarge: true });
    }
    const key = JSON.stringify([params.get(kind), params.getAll("same")]);
    if (!kind || key === this.#dialog.key) return;
    this.#dialog.key = key;
    this.#dialog.slot.load((signal) =>
      kind === "trace"
        ? traceView(this.#app, params.get("trace"), params.get("at"), search.range, signal)
        : linesAround(this.#app, search, params, this.#actions.chosen(), signal),
    );
  }
}
