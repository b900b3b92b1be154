// Explore. Each part is drawn again only when the values that it depends on change in the URL.

import { fill, h, shortcuts } from "../lib/dom.js";
import { every, latest, sleep } from "../lib/tasks.js";
import { button, select, tabs } from "../ui/controls.js";
import { exportMenu } from "../ui/export.js";
import { field } from "../ui/forms.js";
import { icon } from "../ui/icons.js";
import { Slot } from "../ui/states.js";
import { Fields } from "./fields.js";
import { histogram } from "./histogram.js";
import { Inspector } from "./inspector.js";
import { keepingButtons } from "./keeping.js";
import { follow, openTail } from "./live.js";
import { patternsView } from "./patterns.js";
import { Rows } from "./rows.js";
import { Search } from "./search.js";
import { narrowed } from "./terms.js";
import { Toolbar } from "./toolbar.js";

const OF_A_SEARCH = ["stream", "from", "to", "q", "where", "order", "live"];
const HEAD_START_MS = 300; // The rows have the server to themselves for this long.
const LIVE_REFRESH_MS = 5000;
const EXPORT_LIMITS = { 10000: "The first 10,000", 1000000: "The first million", "": "All" };

export class Workbench {
  #app;
  #nextSearch;
  #search;
  #seen = {};

  constructor(app, signal) {
    const { router } = app;
    this.#app = app;
    this.#nextSearch = latest(signal);
    const toggled = (names, name) =>
      names.includes(name) ? names.filter((other) => other !== name) : [...names, name];
    this.actions = {
      reload: () => {
        this.#seen = {};
        this.update(router.params);
      },
      narrow: (term) => router.set({ q: narrowed(router.params.get("q") ?? "", term), row: null }),
      chosen: () => chosenIn(router.params) ?? this.#search.stream.usual,
      openRow: (row) => this.inspector.open(row),
      toggleColumn: (name) => {
        const col = toggled(this.actions.chosen(), name);
        router.set({ col: col.length ? col : "" }, { replace: true });
      },
      toggleField: (name) =>
        router.set({ field: toggled(router.params.getAll("field"), name) }, { replace: true }),
    };
    this.toolbar = new Toolbar(app, this.actions.reload, signal);
    this.fields = new Fields(this.actions);
    this.rows = new Rows(app, this.actions, signal);
    this.inspector = new Inspector(app, this.actions, (isOpen) => this.rows.hold(isOpen), signal);
    this.histogram = new Slot("section.histogram", signal);
    this.patterns = new Slot("div.fill", signal);
    this.tabs = tabs({ rows: "Rows", patterns: "Patterns" }, (view) =>
      router.set({ view: view === "rows" ? null : view, row: null }),
    );
    const flip = () => router.set({ order: this.#search.order === "newest" ? "oldest" : null });
    this.order = button(null, flip, { look: "quiet" });
    const keeping = keepingButtons(app, () => this.#search, this.actions.chosen, signal);
    const tools = [this.order, keeping, this.#exportMenu()];
    const bar = h("div.row.bar.views", this.tabs, h("span.push"), tools);
    const results = h(
      "div.fill",
      this.histogram.element,
      bar,
      this.rows.element,
      this.patterns.element,
    );
    const body = h("div.explore", this.fields.element, results, this.inspector.element);
    this.element = h("div.fill", this.toolbar.element, body);
    const { grid } = this.rows;
    const Escape = () => this.inspector.open(null);
    shortcuts({ j: () => grid.step(1), k: () => grid.step(-1), Escape }, signal);
  }

  /** Stops whatever is under way. */
  rest() {
    this.#nextSearch();
    this.#seen = {};
  }

  async update(params) {
    const isPatterns = params.get("view") === "patterns";
    this.tabs.choose(isPatterns ? "patterns" : "rows");
    this.rows.element.hidden = this.order.hidden = isPatterns;
    this.patterns.element.hidden = !isPatterns;
    this.rows.choose(chosenIn(params));
    if (this.#hasChanged("search", params, OF_A_SEARCH)) this.#begin(params);
    const search = this.#search;
    if (isPatterns && this.#hasChanged("patterns", params, [...OF_A_SEARCH, "of"])) {
      const work = (signal) => patternsView(this.#app, search, params.get("of"), signal);
      this.patterns.load(work, { retry: this.actions.reload });
    }
    await search.described.catch(ignore);
    if (search.signal.aborted) return;
    this.fields.element.hidden = !search.stream;
    if (!search.stream) return;
    const now = this.#app.router.params;
    this.fields.show(search, this.actions.chosen(), now.getAll("field"));
    this.inspector.update(search, now);
  }

  #hasChanged(part, params, names) {
    const before = this.#seen[part];
    this.#seen[part] = JSON.stringify(names.map((name) => params.get(name)));
    return before !== this.#seen[part];
  }

  async #begin(params) {
    const { api, banner } = this.#app;
    const search = new Search(api, params, this.#nextSearch());
    const { signal } = search;
    this.#search = search;
    document.title = `${[params.get("q"), search.name].filter(Boolean).join(" · ")} · Skidway`;
    banner.clear();
    this.toolbar.show(search, params);
    fill(this.order, icon("sort"), search.order === "newest" ? "Newest first" : "Oldest first");
    this.order.disabled = search.isLive;

    const tail = search.isLive ? openTail(api, search) : null;
    const first = this.rows.load(search, tail);
    const headStart = Promise.race([first, sleep(HEAD_START_MS)]);
    const counted = async (loading) => {
      await headStart;
      await search.described.catch(ignore);
      return search.isValid && histogram(this.#app, search, this.actions.narrow, loading);
    };
    this.histogram.load(counted);
    headStart
      .then(() => api.streams(signal))
      .then((streams) => this.toolbar.list(streams.map(({ name }) => name)), ignore);
    search.described.then(() => this.toolbar.explain(search), ignore);
    if (!tail) return;

    const onNotice = (...parts) => fill(this.toolbar.notice, h("p.note", parts));
    const onRecords = (records) => this.rows.arrive(records);
    try {
      const [response, shown] = await Promise.all([tail, first]);
      if (!shown) return await response.body.cancel(); // The rows say why, and offer to try again.
      every(LIVE_REFRESH_MS, signal, () => this.histogram.refresh(counted));
      await follow(response, shown, signal, { onRecords, onNotice });
    } catch (error) {
      if (signal.aborted) return;
      onNotice(`Live tail has stopped: ${error.message}`, button("Resume", this.actions.reload));
    }
  }

  #exportMenu() {
    const describe = async ({ limit, columns }) => {
      const search = this.#search;
      await search.described;
      const { time, message } = search.stream;
      const shown = [...new Set([time, ...this.actions.chosen(), message].filter(Boolean))];
      const sql = search.sql(columns ? shown : []) + (limit && ` LIMIT ${limit}`);
      return { sql, range: search.range, name: search.name };
    };
    return exportMenu(this.#app.api, describe, () => [
      field("Rows", select(EXPORT_LIMITS, "", { name: "limit" })),
      field("Fields", select({ "": "All", shown: "The columns shown" }, "", { name: "columns" })),
    ]);
  }
}

/** For a failure that the rows report too. */
function ignore() {}

function chosenIn(params) {
  return params.has("col") ? params.getAll("col").filter(Boolean) : null;
}
