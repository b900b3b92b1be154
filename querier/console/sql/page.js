// SQL. The URL holds the query that was last run, its range and how it is shown.

import { tileBar } from "../dashboards/tile-bar.js";
import { streamPath } from "../lib/api.js";
import { fill, h, shortcuts } from "../lib/dom.js";
import { rangeOf } from "../lib/time.js";
import { button, tabs } from "../ui/controls.js";
import { exportMenu } from "../ui/export.js";
import { RangePicker } from "../ui/range-picker.js";
import { empty, failure, loading, Slot } from "../ui/states.js";
import { subpages } from "../ui/subpages.js";
import { Schemas } from "./completion.js";
import { DISPLAYS, display, displayOf } from "./display.js";
import { Editor } from "./editor.js";
import { keepingButtons } from "./keeping.js";
import { run, summary } from "./result.js";
import { Saved } from "./saved.js";
import { Sidebar } from "./sidebar.js";
import { AUTO_STEP, fitted } from "./step.js";
import { placeOf, spelled } from "./tokens.js";

export function open(app, signal) {
  const { api, router, preferences, banner, session } = app;
  let asked = null; // What the output is about.
  let result = null;
  const draft = preferences.get("draft"); // What was in the editor when this page was left.
  preferences.set("draft", null);

  const schemas = new Schemas(app, preferences.get("stream"), signal);
  const submit = () => {
    asked = null;
    router.set({ sql: editor.value.trim() ? editor.value : null });
  };
  const editor = new Editor((...place) => schemas.complete(...place), submit);
  const reopen = (sql, shown) => {
    [asked, editor.value] = [null, sql];
    router.set({ sql, ...shown });
  };
  const saved = session.may("use_saved")
    ? new Saved(app, schemas, { onOpen: reopen, onListed: () => sidebar.listTables() }, signal)
    : null;
  const sidebar = new Sidebar(app, schemas, editor, saved?.element, signal);
  const picker = new RangePicker(app, signal);
  const output = new Slot("div.fill", signal);
  const figures = h("div.row.figures", { role: "status" });
  const views = tabs(DISPLAYS, (view) =>
    router.set({ view: view === "table" ? null : view }, { replace: true }),
  );
  const viewOf = (params) => displayOf(params.get("view"));
  const written = () => ({
    sql: editor.value,
    display: viewOf(router.params),
    range: rangeOf(router.params),
  });
  const onLeave = () => {
    editor.value = asked.sql; // Or what was discarded would come back as a draft.
  };
  const forTile = subpages(
    ["dashboard", "tile"],
    (params, lifetime) =>
      params.get("dashboard") ? tileBar(app, params, { written, onLeave }, lifetime) : {},
    signal,
  );
  forTile.element.className = "";
  const cancel = button("Cancel", () => {
    cancel.hidden = true;
    output.show(empty("The query was cancelled", "Narrow its range, or run it again."));
  });
  const exporter = exportMenu(api, () => ({
    sql: fitted(asked.sql || editor.value, rangeOf(router.params)).sql,
    range: rangeOf(router.params),
    name: "result",
  }));

  const draw = () => display(app, result, viewOf(router.params), signal);

  const execute = async (sql, range, running) => {
    cancel.hidden = false;
    banner.clear();
    try {
      result = await run(api, sql, range, running);
      sidebar.remember(sql);
      fill(figures, summary(result));
      return draw();
    } catch (error) {
      if (error.status !== 400) throw error;
      const token = editor.value === sql && placeOf(error.message, sql);
      if (token) editor.pointAt(token);
      return failure(error);
    } finally {
      if (!running.aborted) cancel.hidden = true;
    }
  };

  const suggest = async (waiting) => {
    const own = (await schemas.streams).filter(({ isInternal }) => !isInternal);
    const stream = own.find(({ name }) => name === preferences.get("stream")) ?? own[0];
    const advice = "Press Ctrl+Enter to run it. The time range applies to every stream in it.";
    if (!stream) return empty("Write a query", advice);
    const info = await api.get(streamPath(stream.name, "info"), waiting);
    const [name, time] = [stream.name, info.timePartition ?? "p_timestamp"].map(spelled);
    const example = (label, sql, view) =>
      h("a.button", { href: router.href("sql", { sql, view }, router.params) }, label);
    const overTime = `SELECT date_bin(${AUTO_STEP}, ${time}) AS period, count(*) AS events\nFROM ${name}\nGROUP BY 1 ORDER BY 1`;
    return empty(
      "Write a query",
      advice,
      example(
        `Newest rows of ${stream.name}`,
        `SELECT * FROM ${name} ORDER BY ${time} DESC LIMIT 100`,
      ),
      example("Events over time", overTime, "lines"),
    );
  };

  const update = (params) => {
    const [sql, range] = [params.get("sql") ?? "", rangeOf(params)];
    picker.show(range);
    forTile.update(params);
    views.choose(viewOf(params));
    if (asked?.sql === sql && asked.from === range.from && asked.to === range.to) {
      return result && output.show(draw());
    }
    // A new range is for the query in the editor.
    if (asked?.sql === sql && sql && editor.value !== sql) return submit();
    const isResumed = !editor.value && draft?.of === sql;
    if (asked?.sql !== sql) editor.value = isResumed ? draft.text : sql;
    [asked, result, cancel.hidden] = [{ sql, ...range }, null, true];
    fill(figures);
    output.show(loading(sql ? "Running" : "Loading"));
    output.load((running) => (sql ? execute(sql, range, running) : suggest(running)));
  };

  const keepDraft = () => preferences.set("draft", { of: asked?.sql, text: editor.value });
  signal.addEventListener("abort", keepDraft);
  shortcuts({ "/": () => editor.focus() }, signal);
  const runner = button("Run", submit, { icon: "play", look: "primary", title: "Ctrl+Enter" });
  const save = saved && ((query) => saved.ask(query, () => sidebar.show("saved")));
  const keeping = keepingButtons(app, written, save, () => editor.focus(), signal);
  const controls = h("div.row", runner, picker.element, cancel, h("span.push"), keeping);
  const work = h(
    "div.fill",
    forTile.element,
    h("div.toolbar.sql-toolbar", editor.element, controls),
    h("div.row.bar.views", views, figures, h("span.push"), exporter),
    output.element,
  );
  return { element: h("div.explore", sidebar.element, work), update };
}
