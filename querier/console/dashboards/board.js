// One dashboard. The URL holds its range and its refresh; without them, it opens with its own.
// Changes are saved one after another, in the order in which they were made.

import { fill, h, shortcuts } from "../lib/dom.js";
import { every, latest } from "../lib/tasks.js";
import { MINUTE, rangeOf, SECOND } from "../lib/time.js";
import { text } from "../lib/values.js";
import { button, iconButton, select } from "../ui/controls.js";
import { icon } from "../ui/icons.js";
import { menu, menuItem } from "../ui/overlays.js";
import { RangePicker } from "../ui/range-picker.js";
import { empty, Slot } from "../ui/states.js";
import { frame, heading } from "../ui/subpages.js";
import { Panel } from "./panel.js";
import { createBoard, deleteBoard, editBoard } from "./settings.js";
import { boardPath, changeBoard } from "./store.js";

const PERIODS = { "5s": 5 * SECOND, "30s": 30 * SECOND, "1m": MINUTE, "5m": 5 * MINUTE };
const REFRESHES = {
  off: "No refresh",
  ...Object.fromEntries(Object.keys(PERIODS).map((period) => [period, `Every ${period}`])),
};

export class Board {
  #app;
  #signal;
  #nextTimer;
  #saved;
  #panels = new Map();
  #saving = Promise.resolve();
  #heading = h("div.row");
  #tools = h("div.row.push.fixed");
  #problem = h("p.problem", { role: "alert" });
  #grid = h("div.board");
  #none = h(
    "section.card",
    empty("No tiles yet", "A tile shows a search from Explore, or some SQL."),
  );
  #picker;
  #refresh;
  streams = [];

  constructor(app, id, signal) {
    const { api, router, session } = app;
    [this.#app, this.id, this.#signal, this.#nextTimer] = [app, id, signal, latest(signal)];
    this.#picker = new RangePicker(app, signal);
    this.#refresh = select(REFRESHES, "off", {
      "aria-label": "Refresh",
      onchange: () => router.set({ refresh: this.#refresh.value }, { replace: true }),
    });
    const body = new Slot("div.stack", signal);
    body.load(async (loading) => {
      this.#saved = await api.get(boardPath(id), loading);
      this.isOwn = session.mayChange(this.#saved);
      this.#drawTools();
      this.update(router.params);
      return [this.#problem, this.#grid, this.#none];
    });
    api.streams(signal).then(
      (streams) => Object.assign(this, { streams: streams.map(({ name }) => name) }),
      () => {}, // Then a tile has no link to its logs.
    );
    shortcuts({ r: () => this.#reload() }, signal);
    fill(this.#heading, heading("", "Dashboards", "#/dashboards"));
    this.element = frame([this.#heading, this.#tools], body.element);
  }

  update(params) {
    if (!this.#saved) return;
    const usual = (name) => text(this.#saved.opens?.[name]);
    const before = JSON.stringify(this.range);
    this.range = params.get("from")
      ? rangeOf(params)
      : { from: usual("from") || "1h", to: usual("to") || "now" };
    if (JSON.stringify(this.range) !== before) this.#app.banner.clear();
    this.#picker.show(this.range);
    const period = params.get("refresh") ?? usual("refresh");
    const [isOn, timer] = [Object.hasOwn(PERIODS, period), this.#nextTimer()];
    this.#refresh.value = isOn ? period : "off";
    if (isOn) every(PERIODS[period], timer, () => this.#askAll((panel) => panel.refresh()));
    this.#draw();
  }

  /** Saves a change, and then shows the dashboard as it has become. */
  async change(change) {
    this.#saved = await this.#save(change).saved;
    this.#draw();
  }

  /** Shows a change of layout at once, and takes it back if it cannot be saved. */
  async arrange(change) {
    const before = this.#saved;
    this.#saved = change(before);
    fill(this.#problem);
    this.#draw();
    const { saved, isLast } = this.#save(change);
    const outcome = await saved.catch((error) => {
      fill(this.#problem, `The layout was not saved: ${error.message}`);
      return this.#app.api.get(boardPath(this.id)).catch(() => before);
    });
    if (!isLast()) return;
    this.#saved = outcome;
    this.#draw();
  }

  #save(change) {
    const saved = this.#saving.then(() => changeBoard(this.#app.api, this.id, change));
    const done = saved.catch(() => {});
    this.#saving = done;
    return { saved, isLast: () => this.#saving === done };
  }

  #askAll(ask) {
    this.#app.banner.clear();
    for (const panel of this.#panels.values()) ask(panel);
  }

  #reload() {
    this.#askAll((panel) => panel.reload());
  }

  #draw() {
    if (this.#signal.aborted) return;
    const [{ title, tiles }, focused] = [this.#saved, document.activeElement];
    fill(this.#heading, heading(title, "Dashboards", "#/dashboards"));
    this.#none.hidden = tiles.length > 0;
    for (const [id, panel] of this.#panels) {
      if (!tiles.some(({ tile_id }) => tile_id === id) && this.#panels.delete(id)) panel.remove();
    }
    tiles.forEach((tile, place) => {
      const id = tile.tile_id;
      if (!this.#panels.has(id)) this.#panels.set(id, new Panel(this.#app, this, id, this.#signal));
      const [panel, there] = [this.#panels.get(id), this.#grid.children[place] ?? null];
      if (panel.element !== there) this.#grid.insertBefore(panel.element, there);
      panel.show(tile, this.range);
    });
    if (focused !== document.activeElement) focused.focus();
  }

  #drawTools() {
    const [app, signal] = [this.#app, this.#signal];
    const add = () => app.router.go("sql", { dashboard: this.id, ...this.range });
    const items = () => {
      const shown = { ...this.range, refresh: this.#refresh.value };
      const change = (edit) => this.change(edit);
      return [
        this.isOwn && menuItem("Settings", () => editBoard(this.#saved, shown, change, signal)),
        menuItem("Save a copy", () => createBoard(app, this.#saved, signal)),
        this.isOwn && menuItem("Delete", () => deleteBoard(app, this.#saved, signal)),
      ];
    };
    const again = { title: "Refresh now (r)", "aria-label": "Refresh now" };
    fill(
      this.#tools,
      !this.isOwn && h("span.muted", `By ${this.#saved.author}`),
      this.#picker.element,
      this.#refresh,
      button(icon("refresh"), () => this.#reload(), again),
      this.isOwn && button("Add tile", add, { icon: "plus" }),
      menu(iconButton("more", "Dashboard menu"), items),
    );
  }
}
