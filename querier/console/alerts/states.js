// A rule's state and its groups, as they are shown everywhere.

import { fill, h } from "../lib/dom.js";
import { count, plural } from "../lib/format.js";
import { formatMoment } from "../lib/time.js";
import { approximate, text } from "../lib/values.js";
import { badge, button } from "../ui/controls.js";
import { amount } from "../ui/figures.js";
import { table } from "../ui/table.js";

const GROUPS_AT_FIRST = 15;

export const SEVERITIES = { critical: "Critical", high: "High", medium: "Medium", low: "Low" };

/** Each is a label and a tone. A rule that fails goes on firing for the groups that did. */
export function statesOf({ state, error, lastEvaluatedAt, notificationState: muted }, zone) {
  const isCalm = state === "not-triggered" && !error;
  return [
    state === "triggered" && ["Firing", "bad"],
    error && ["Cannot be evaluated", "warn"],
    state === "disabled" && ["Disabled"],
    isCalm && (lastEvaluatedAt ? ["OK", "good"] : ["Not yet evaluated"]),
    muted === "indefinite" && ["Muted"],
    /^\d/.test(muted) && [`Muted until ${formatMoment(muted, zone).slice(0, 16)}`],
  ].filter(Boolean);
}

export function stateBadges(rule, zone) {
  return statesOf(rule, zone).map((state) => badge(...state));
}

export function conditionOf({ thresholdConfig: { operator, value }, evalConfig }) {
  const { evalStart, evalEnd } = evalConfig.rollingWindow;
  const less = evalEnd === "now" ? "" : `, less the last ${evalEnd}`;
  return `${operator} ${text(value)} over the last ${evalStart}${less}`;
}

export function groupName({ labels }) {
  const pairs = Object.entries(labels).map(([name, value]) => `${name}=${value ?? "null"}`);
  return pairs.join(" ") || "All rows";
}

/**
 * Those that fire come first, and then the highest. `total` counts those that the server left out
 * too. `unfolded` remembers for the next such table that all were asked for.
 */
export function groupTable(groups, total, firingLabel, { more = [], unfolded = {} } = {}) {
  const state = ({ firing }) => (firing ? badge(firingLabel, "bad") : badge("OK", "good"));
  const columns = [
    { title: "State", render: state },
    { title: "Group", render: (group) => h("span.mono.text", groupName(group)) },
    {
      title: "Value",
      isNumber: true,
      render: ({ value }) => h("span", { title: text(value) }, amount(value)),
    },
    ...more,
  ];
  const sorted = groups.toSorted(
    (a, b) => b.firing - a.firing || approximate(b.value) - approximate(a.value),
  );
  const element = h("div.groups");
  const unfold = () => {
    unfolded.isOn = true;
    draw();
  };
  const draw = () => {
    const shown = unfolded.isOn ? sorted : sorted.slice(0, GROUPS_AT_FIRST);
    const hidden = groups.length - shown.length;
    const rest = hidden
      ? button(`Show ${count(hidden)} more`, unfold, { look: "quiet" })
      : shown.length < total && h("small", `${count(shown.length)} of ${plural(total, "group")}`);
    fill(element, table(columns, shown), rest);
  };
  draw();
  return element;
}
