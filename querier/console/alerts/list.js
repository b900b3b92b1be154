import { h } from "../lib/dom.js";
import { count, some } from "../lib/format.js";
import { badge, button, tile } from "../ui/controls.js";
import { listing, timeColumn } from "../ui/listing.js";
import { empty } from "../ui/states.js";
import { SEVERITIES, stateBadges, statesOf } from "./states.js";
import { watching } from "./watching.js";

const REFRESH_MS = 10_000;
const RULES_IN_A_REPLY = 1000;

/** In the server's order, which puts the urgent first. */
async function allRules(api, signal) {
  const rules = new Map(); // One that changes state between two replies may be in both.
  for (let offset = 0; ; offset += RULES_IN_A_REPLY) {
    const query = { offset, limit: RULES_IN_A_REPLY };
    const part = await api.json("GET", "/alerts", { query, signal });
    for (const rule of part) rules.set(rule.id, { ...rule, place: rules.size });
    if (part.length < RULES_IN_A_REPLY) return [...rules.values()];
  }
}

export function ruleList({ api, router, session, preferences: { zone }, signal }) {
  const link = ({ id, title, tags = [] }) =>
    h(
      "div.row",
      h("a.name", { href: router.href("alerts", { id }), title }, title),
      tags.slice(0, 3).map((tag) => badge(h("span.cut", tag))),
    );
  const columns = [
    {
      title: "State",
      render: (rule) => h("div.row", { title: rule.error }, stateBadges(rule, zone)),
      sortBy: ({ place }) => place,
    },
    { title: "Rule", render: link, sortBy: ({ title }) => title },
    {
      title: "Severity",
      render: ({ severity }) => severity,
      sortBy: ({ severity }) => Object.values(SEVERITIES).indexOf(severity),
    },
    { title: "Streams", render: ({ datasets }) => h("span.name", some(datasets)) },
    {
      title: "Firing groups",
      isNumber: true,
      render: ({ firingGroups: n }) => (n ? count(n) : "–"),
    },
    timeColumn("Last fired", "lastTriggeredAt", zone),
    timeColumn("Last evaluated", "lastEvaluatedAt", zone),
  ];
  const textOf = (rule) => {
    const states = statesOf(rule, zone).map(([label]) => label);
    return [rule.title, rule.severity, rule.datasets, rule.tags, states].flat().join(" ");
  };
  const advice =
    "A rule watches a query and tells its targets. Begin one here, or with Alert beside a search in Explore.";
  const create = () => router.go("alerts", { view: "new" });
  const draw = (rows) => {
    const tools =
      session.may("manage_alerts") && button("New rule", create, { icon: "plus", look: "primary" });
    const none = !rows.length && empty("No rules yet", advice, tools);
    const list = listing(router, { noun: "rule", columns, rows, textOf, tools, none });
    return h("div.stack", rows.length > 0 && totals(rows), list);
  };
  return watching(REFRESH_MS, (loading) => allRules(api, loading), draw, signal).element;
}

function totals(rules) {
  const total = (title, test, isBad) => {
    const { length } = rules.filter(test);
    return tile(title, count(length), null, isBad && length > 0 && "bad");
  };
  return h(
    "div.tiles",
    total("Firing", ({ state }) => state === "triggered", true),
    total("Cannot be evaluated", ({ error }) => error, true),
    total("Muted", ({ notificationState }) => notificationState !== "notify"),
    total("Disabled", ({ state }) => state === "disabled"),
  );
}
