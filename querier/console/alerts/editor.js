// A rule's form, beside what it would do now. A new one begins with `sql` and `title` from the URL.

import { itemPath } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, plural } from "../lib/format.js";
import { Schemas } from "../sql/completion.js";
import { Editor } from "../sql/editor.js";
import { placeOf } from "../sql/tokens.js";
import { button, select } from "../ui/controls.js";
import { checkbox, field, form, input, typedList } from "../ui/forms.js";
import { empty, failure, Slot } from "../ui/states.js";
import { frame, heading } from "../ui/subpages.js";
import { conditionControls, typedCondition } from "./condition.js";
import { conditionOf, groupTable, SEVERITIES } from "./states.js";
import { targetDialog } from "./target-form.js";
import { trend } from "./trend.js";

const QUERY_HINT = "One aggregate, such as count(*), and any columns that it is grouped by";
const BLANK = {
  severity: "medium",
  targets: [],
  thresholdConfig: { operator: ">", value: 0 },
  evalConfig: { rollingWindow: { evalStart: "5m", evalEnd: "now", evalFrequency: 1 } },
};

export function ruleEditor(app, params, signal) {
  const { api, router } = app;
  const id = params.get("id");
  const body = new Slot("div.stack", signal);
  body.load(async (loading) => {
    const begun = { ...BLANK, title: params.get("title") ?? "", query: params.get("sql") ?? "" };
    const [rule, listed] = await Promise.all([
      id ? api.get(itemPath("alerts", id), loading) : begun,
      api.get("/targets", loading),
    ]);
    return workspace(app, rule, listed, signal);
  });
  const discard = h("a.button.quiet.push", { href: router.href("alerts", { id }) }, "Discard");
  const header = [heading(id ? "Edit rule" : "New rule", "Alerts", "#/alerts"), discard];
  return { element: frame(header, body.element) };
}

function workspace(app, rule, listed, signal) {
  const { api, router, preferences } = app;
  const schemas = new Schemas(app, preferences.get("stream"), signal);
  const editor = new Editor(
    (...place) => schemas.complete(...place),
    () => preview(),
  );
  editor.value = rule.query;
  const [outcome, chart] = [new Slot("section.card.preview", signal), new Slot("div", signal)];
  const values = () => Object.fromEntries(new FormData(element));
  const condition = () => ({ query: editor.value, ...typedCondition(values()) });

  const preview = () => {
    outcome.load(async (loading) => {
      try {
        if (!editor.value.trim()) {
          chart.show();
          return empty("Write a query", "Its preview will be here.");
        }
        const body = condition();
        const found = await api.json("POST", "/alerts/preview", { body, signal: loading });
        chart.load((drawing) => trend(app, { ...body, ...found }, drawing));
        return verdict(body, found);
      } catch (error) {
        if (!loading.aborted) chart.show();
        if (error.status !== 400) throw error;
        const token = placeOf(error.message.replace(/^query: /, ""), editor.value);
        if (token) editor.pointAt(token);
        return failure(error);
      }
    });
  };

  const save = async ({ title, severity, tags }, data) => {
    const body = {
      title,
      severity,
      tags: typedList(tags),
      targets: data.getAll("target"),
      ...condition(),
    };
    const [method, path] = rule.id ? ["PUT", itemPath("alerts", rule.id)] : ["POST", "/alerts"];
    const { id } = await api.json(method, path, { body });
    router.set({ id, view: null, sql: null, title: null }, { replace: true });
  };
  const element = form(
    [
      field("Title", input("title", { value: rule.title, required: true, maxlength: 200 })),
      h(
        "div.field",
        h("span", "Query"),
        editor.element,
        h(
          "div.row",
          h("small", QUERY_HINT),
          button("Preview", preview, { look: "quiet push", icon: "play", title: "Ctrl+Enter" }),
        ),
      ),
      conditionControls(rule),
      h(
        "div.row",
        field("Severity", select(SEVERITIES, rule.severity, { name: "severity" })),
        field(
          "Tags",
          input("tags", { value: rule.tags?.join(", ") ?? "", placeholder: "team, area" }),
        ),
      ),
      targetChoice(app, rule, listed, signal),
    ],
    "Save rule",
    save,
  );
  element.addEventListener("change", ({ target }) => {
    if (target.closest(".editor, .condition")) preview();
  });
  preview();
  return h(
    "div.split.even",
    h("section.card", element),
    h("div.stack", chart.element, outcome.element),
  );
}

function verdict(condition, { groups, groupCount }) {
  const { length } = groups.filter(({ firing }) => firing);
  const some = groupCount > 1 ? ` for ${count(length)} of ${plural(groupCount, "group")}` : "";
  return [
    h("h2", length ? `It would fire now${some}` : "It would not fire now"),
    h("p.muted", `It fires when a value is ${conditionOf(condition)}.`),
    groups.length
      ? groupTable(groups, groupCount, "Would fire")
      : h("p.muted", "The window has no rows."),
  ];
}

function targetChoice(app, rule, listed, signal) {
  const box = ({ id, name }, checked) =>
    checkbox("target", h("span.cut", name), { value: id, checked });
  const boxes = h(
    "div.target-choice",
    listed.map(({ target }) => box(target, rule.targets.includes(target.id))),
  );
  const add = () => targetDialog(app, null, (target) => boxes.append(box(target, true)), signal);
  return h(
    "div.field",
    h("span", "Targets"),
    h("div.row", boxes, button("New target", add, { icon: "plus", look: "quiet" })),
    h("small", "With none, the rule keeps its history and tells nobody"),
  );
}
