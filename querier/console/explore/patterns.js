import { h } from "../lib/dom.js";
import { count, percent, plural } from "../lib/format.js";
import { formatTime, parseTime } from "../lib/time.js";
import { badge, meter, select } from "../ui/controls.js";
import { empty } from "../ui/states.js";
import { table } from "../ui/table.js";

const LIMIT = 200;

export async function patternsView({ router, preferences }, search, wanted, signal) {
  await search.described;
  const texts = search.stream.columns.filter(
    ({ name, type }) => type === "text" && !name.startsWith("p_"),
  );
  const field = wanted ?? search.stream.message ?? texts[0]?.name;
  if (!field) return empty("This stream has no text", "Patterns need a field that holds messages.");
  const found = await search.read("patterns", { field, limit: LIMIT }, signal);
  const { patterns, distinct, total, baselineTotal, ungrouped } = found;
  const hasBaseline = baselineTotal > 0;

  const template = (pattern) => {
    const changes = { view: null, where: pattern.filter, pattern: pattern.template };
    const href = router.href("explore", changes, router.params);
    const parts = pattern.template
      .split(/(<\*>)/)
      .map((part, place) => (place % 2 ? h("span.wildcard", part) : part));
    return h("a.template", { href, title: pattern.example }, parts);
  };
  const written = (time) => formatTime(parseTime(time), preferences.zone).slice(5, 19);
  const columns = [
    { title: "Rows", isNumber: true, render: (pattern) => count(pattern.count) },
    {
      title: "Share",
      render: ({ count: rows }) => h("div.row", meter(rows / total), percent(rows / total)),
    },
    { title: "Change", render: (pattern) => hasBaseline && change(pattern) },
    { title: "First seen", render: ({ first }) => h("span.muted", written(first)) },
    { title: "Last seen", render: ({ last }) => h("span.muted", written(last)) },
    { title: "Pattern", render: template },
  ];
  const names = Object.fromEntries(texts.map(({ name }) => [name, name]));
  const onchange = ({ target }) => router.set({ of: target.value });
  const remarks = [
    hasBaseline
      ? "Compared with a range of the same length, just before."
      : "The range before this one has no such rows, so there is nothing to compare with.",
    distinct > LIMIT && `The first ${LIMIT} are shown.`,
    ungrouped > 0 && `${plural(ungrouped, "row")} with rare messages are left out.`,
  ];
  const bar = h(
    "div.row.bar",
    `${plural(distinct, "pattern")} in`,
    select(names, field, { onchange, "aria-label": "Field with the messages" }),
    h("span.muted", remarks.filter(Boolean).join(" ")),
  );
  if (!total) return [bar, empty("No messages to group", "Widen the range, or change the search.")];
  return [bar, h("div.scroll.patterns", table(columns, patterns))];
}

function change({ new: isNew, count: now, baselineCount: before }) {
  if (isNew) return badge("New", "accent");
  if (now >= 2 * before) return badge(`×${count(Math.round(now / before))}`, "warn");
  const share = Math.round((now / before - 1) * 100);
  return h("span.muted", `${share < 0 ? "−" : "+"}${Math.abs(share)}%`);
}
