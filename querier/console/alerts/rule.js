// One rule: what it is doing, what it has done, and what can be done to it.

import { itemPath } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { duration } from "../lib/format.js";
import { formatMoment, MINUTE } from "../lib/time.js";
import { approximate } from "../lib/values.js";
import { button, card, codeBlock, facts, iconButton } from "../ui/controls.js";
import { confirmation, menu, menuItem } from "../ui/overlays.js";
import { Slot } from "../ui/states.js";
import { heading } from "../ui/subpages.js";
import { historyOf } from "./history.js";
import { logsHref } from "./logs.js";
import { wayOut } from "./policy.js";
import { conditionOf, groupTable, SEVERITIES, stateBadges } from "./states.js";
import { trend } from "./trend.js";
import { watching } from "./watching.js";

const REFRESH_MS = 3000;
const MAX_EVENTS = 500;
const CHART_REFRESH_MS = 5 * MINUTE;
const MUTES = {
  "30m": "For 30 minutes",
  "2h": "For 2 hours",
  "1d": "For a day",
  "7d": "For a week",
  indefinite: "Until it is unmuted",
};

export function rulePage(app, id, signal) {
  const { api, router, session } = app;
  const { zone } = app.preferences;
  const path = itemPath("alerts", id);
  const problem = h("p.problem", { role: "alert" });
  const chart = new Slot("div", signal);
  const unfolded = {};
  let charted;

  const read = (loading) =>
    Promise.all([
      api.get(path, loading),
      api.json("GET", `${path}/history`, { signal: loading, query: { limit: MAX_EVENTS } }),
      api.get("/targets", loading),
    ]);
  const act = (method, route, body) => async () => {
    fill(problem);
    await api
      .send(method, `${path}/${route}`, { body })
      .catch((error) => fill(problem, error.message));
    await watched.reload();
  };
  const mute = (state) => act("PATCH", "update_notification_state", { state });

  const tools = (rule) => {
    const isDisabled = rule.state === "disabled";
    const mutes = () => Object.entries(MUTES).map(([state, label]) => menuItem(label, mute(state)));
    const remove = async () => {
      await api.send("DELETE", path);
      router.go("alerts");
    };
    const consequence =
      "Its history goes too. If it is firing, its targets hear that it is closed.";
    return [
      !isDisabled && button("Evaluate now", act("PUT", "evaluate_alert")),
      rule.notificationState === "notify"
        ? menu(button("Mute"), mutes)
        : button("Unmute", mute("notify")),
      button(isDisabled ? "Enable" : "Disable", act("PATCH", isDisabled ? "enable" : "disable")),
      h("a.button", { href: router.href("alerts", { id, view: "edit" }) }, "Edit"),
      iconButton("trash", "Delete", () =>
        confirmation(`Delete ${rule.title}?`, consequence, "Delete it", remove, signal),
      ),
    ];
  };

  const draw = ([rule, events, listed]) => {
    const names = new Map(listed.map(({ target }) => [target.id, target.name]));
    const mayManage = rule.datasets.every((stream) => session.may("manage_alerts", stream));
    const since = rule.groups
      .map(({ firingSince }) => firingSince)
      .filter(Boolean)
      .sort()[0];
    const logs = h(
      "a.button.primary",
      { href: logsHref(router, rule, { since }) },
      "Show the logs",
    );
    const header = h(
      "div.row",
      heading(rule.title, "Alerts", "#/alerts"),
      stateBadges(rule, zone),
      h("div.row.push.fixed", logs, mayManage && tools(rule)),
    );
    // The chart reads many windows, so it follows the rule's news and not each evaluation.
    const news = [events[0]?.number, Math.floor(Date.now() / CHART_REFRESH_MS)].join();
    if (charted !== news)
      chart.load((loading) => !rule.error && trend(app, rule, loading), { isQuiet: true });
    charted = news;
    const waiting = rule.pending
      .filter(({ error }) => error)
      .slice(0, 3)
      .map(({ kind, target, error }) =>
        h(
          "p.note.text",
          `The ${kind} notice has not reached ${names.get(target) ?? target}: `,
          wayOut(app, error, { signal }),
        ),
      );
    return h(
      "div.stack",
      header,
      problem,
      rule.error && h("p.note.text", h("strong", "Last error"), rule.error),
      waiting,
      h(
        "div.split",
        h("div.stack", chart.element, groupsOf(app, rule, unfolded), historyOf(app, rule, events)),
        definitionOf(rule, names, zone),
      ),
    );
  };
  const watched = watching(REFRESH_MS, read, draw, signal);
  return { element: h("div.scroll.page", watched.element) };
}

function groupsOf({ router, preferences }, rule, unfolded) {
  const link = ({ labels, firingSince: since }) =>
    h("a", { href: logsHref(router, rule, { labels, since }) }, "Logs");
  const more = [
    {
      title: "Firing since",
      render: ({ firingSince }) => formatMoment(firingSince, preferences.zone),
    },
    { title: "", isNumber: true, render: link },
  ];
  const none = rule.lastEvaluatedAt && !rule.error ? "The window had no rows." : "None is known.";
  return card(
    "Groups",
    rule.groups.length
      ? groupTable(rule.groups, rule.groupCount, "Firing", { more, unfolded })
      : h("p.muted", none),
  );
}

function definitionOf(rule, names, zone) {
  const period = approximate(rule.evalConfig.rollingWindow.evalFrequency) * MINUTE;
  const about = {
    "Fires when": conditionOf(rule),
    "Evaluated every": duration(period),
    "Last evaluated": formatMoment(rule.lastEvaluatedAt, zone),
    "Last fired": formatMoment(rule.lastTriggeredAt, zone),
    Severity: SEVERITIES[rule.severity],
    Tells: rule.targets.map((id) => names.get(id) ?? id).join(", ") || "Nobody: it has no target",
    Owner: rule.owner,
    Tags: rule.tags?.join(", ") || "–",
  };
  return card("Rule", codeBlock(rule.query), facts(Object.entries(about)));
}
