import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { formatMoment } from "../lib/time.js";
import { badge } from "../ui/controls.js";
import { amount } from "../ui/figures.js";
import { listing } from "../ui/listing.js";
import { logsHref } from "./logs.js";
import { groupName } from "./states.js";

const TONES = {
  firing: "bad",
  resolved: "good",
  recovered: "good",
  failing: "warn",
  undelivered: "warn",
};

export function historyOf({ router, preferences }, rule, events) {
  const groupLine = (group) => `${groupName(group)}: ${amount(group.value)}`;
  const detail = ({ detail, groups, groupCount }) => [
    h("div.text", detail),
    groups.map((group) => h("div.mono.text", groupLine(group))),
    groupCount > groups.length && h("small", `and ${count(groupCount - groups.length)} more`),
  ];
  const logs = ({ at, groups, groupCount }) => {
    const since = groups.map(({ firingSince }) => firingSince ?? at).sort()[0];
    const labels = groupCount === 1 ? groups[0].labels : {};
    return since && h("a", { href: logsHref(router, rule, { labels, since, until: at }) }, "Logs");
  };
  const columns = [
    { title: "Time", render: ({ at }) => formatMoment(at, preferences.zone) },
    {
      title: "Event",
      render: ({ kind }) => badge(kind[0].toUpperCase() + kind.slice(1), TONES[kind]),
    },
    { title: "Detail", render: detail },
    { title: "", isNumber: true, render: logs },
  ];
  const textOf = ({ kind, detail, groups }) => [kind, detail, ...groups.map(groupName)].join(" ");
  const none = h("p.muted", "Nothing has happened yet.");
  const element = listing(router, { noun: "event", columns, rows: events, textOf, none });
  element.prepend(h("h2", "History"));
  element.classList.add("events");
  return element;
}
