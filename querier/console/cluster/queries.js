// The queries under way on every query node, the oldest first.

import { itemPath } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, duration } from "../lib/format.js";
import { every } from "../lib/tasks.js";
import { formatMoment } from "../lib/time.js";
import { clipped } from "../lib/values.js";
import { badge, codeBlock, rowAction } from "../ui/controls.js";
import { formDialog } from "../ui/overlays.js";
import { recordDialog } from "../ui/properties.js";
import { empty, Slot } from "../ui/states.js";
import { table } from "../ui/table.js";

const REFRESH_MS = 2000;
const SHOWN_QUERIES = 100;
const TONES = { running: "accent", waiting: "warn", sending: "good" };

export function runningQueries({ api, preferences, signal }) {
  const slot = new Slot("section.card", signal);
  const kill = ({ id, user, query }) => {
    const act = () => api.send("DELETE", itemPath("queries", id));
    const fields = [codeBlock(clipped(query, 600)), h("p", `${user} is told that you killed it.`)];
    const onDone = () => slot.load(draw);
    formDialog("Kill this query?", fields, "Kill it", act, { signal, look: "danger", onDone });
  };
  const actions = (query) =>
    h(
      "div.row.actions",
      rowAction("Open", query.id, () => recordDialog("Query", query, signal)),
      rowAction("Kill", query.id, () => kill(query)),
    );
  const columns = [
    { title: "State", render: ({ state }) => badge(state, TONES[state]) },
    { title: "Began", render: ({ received }) => formatMoment(received, preferences.zone) },
    { title: "For", isNumber: true, render: ({ elapsedMs }) => duration(elapsedMs) },
    { title: "User", render: ({ user }) => h("span.name", user || "The server") },
    { title: "Node", render: ({ node }) => h("span.mono.muted", node) },
    { title: "SQL", render: ({ query }) => h("div.wrapped.mono", clipped(query, 300)) },
    { title: "", render: actions },
  ];
  const draw = async (loading) => {
    let silent;
    const onIncomplete = (nodes) => {
      silent = h("p.note", `No reply from query node ${nodes.join(", ")}, so some may be missing.`);
    };
    const all = await api.json("GET", "/queries", { signal: loading, onIncomplete });
    const left = all.length - SHOWN_QUERIES;
    return [
      silent,
      all.length
        ? h("div.scroll", table(columns, all.slice(0, SHOWN_QUERIES)))
        : empty("No query is running", "This list refreshes every two seconds."),
      left > 0 && h("p.muted", `And ${count(left)} newer.`),
    ];
  };
  slot.load(draw);
  every(REFRESH_MS, signal, () => slot.refresh(draw));
  return slot.element;
}
