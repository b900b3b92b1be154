import { h } from "../lib/dom.js";
import { bytes, compact, percent, plural } from "../lib/format.js";
import { between } from "../lib/time.js";
import { chart } from "../ui/chart.js";
import { badge, button, card, meter, tile } from "../ui/controls.js";
import { legend, seriesColor } from "../ui/legend.js";
import { usualStep } from "../ui/plot.js";
import { empty } from "../ui/states.js";
import { table } from "../ui/table.js";

const NONE = "–";
const ratio = (value) => `${compact(value)}×`;
const CHARTS = [
  ["Events a second", "eventRate", compact],
  ["Bytes a second", "byteRate", bytes],
  ["Staging backlog", "backlog", bytes],
  ["Memory", "memory", bytes],
  ["Storage", "stored", bytes],
  ["Compression", "compression", ratio],
];

export function overview(app, { nodes, lines, forget, isStandalone }) {
  const ingestors = nodes.filter(({ node_type }) => node_type === "ingestor");
  // One that stopped cleanly has left the cluster's list, and is known only from its reports.
  const left = [...lines.keys()]
    .filter((address) => !ingestors.some(({ domain_name }) => domain_name === address))
    .map((address) => ({ domain_name: address, hasLeft: true }));
  const rows = [...ingestors, ...left]
    .sort((a, b) => a.domain_name.localeCompare(b.domain_name))
    .map((node, place) => {
      // Reports go by address, and a new node may have taken over that of one that is down.
      const isHeir = (other) => other.reachable && other.domain_name === node.domain_name;
      const isReplaced = !node.reachable && ingestors.some(isHeir);
      const line = (!isReplaced && lines.get(node.domain_name)) || [];
      const name = node.domain_name.replace(/^\w+:\/\/|\/$/g, "");
      const added = sum(line, "added");
      return { node, line, name, added, color: seriesColor(place), last: line.at(-1) ?? {} };
    });
  const queriers = nodes.filter(({ node_type }) => node_type !== "ingestor");
  return [
    tiles(rows, isStandalone),
    card(isStandalone ? "This server" : "Ingestors", h("div.scroll", nodeTable(rows, forget))),
    lines.size
      ? h(
          "div.cards",
          CHARTS.map((one) => chartCard(app, rows, one, isStandalone)),
        )
      : empty(
          "No reports in this range",
          "Each ingestor reports every P_PMETA_INTERVAL. Wait, or widen the range.",
        ),
    queriers.length > 0 &&
      card(
        "Query nodes",
        queriers.map((node) => h("p.row", status(node), node.domain_name)),
      ),
  ];
}

function sum(items, name) {
  return items.reduce((total, item) => total + (item[name] ?? 0), 0);
}

function tiles(rows, isStandalone) {
  const listed = rows.filter(({ node }) => !node.hasLeft);
  const up = listed.filter(({ node }) => node.reachable);
  const [running, all] = [up, rows].map((some) => some.map(({ last }) => last));
  const rate = (name, format) =>
    running.some((last) => last[name] != null) ? format(sum(running, name)) : NONE;
  const written = sum(all, "written");
  const busiest = Math.max(...up.map(({ added }) => added)) / (sum(up, "added") / up.length);
  const down = listed.length - up.length;
  return h(
    "div.tiles",
    tile(
      "Ingestors up",
      `${up.length} of ${listed.length}`,
      down ? `${down} not answering` : "all answering",
      down > 0 && "bad",
    ),
    tile(
      "Events a second",
      rate("eventRate", compact),
      rate("byteRate", (size) => `${bytes(size)} a second`),
    ),
    tile(
      "Staging backlog",
      bytes(
        sum(
          listed.map(({ last }) => last),
          "backlog",
        ),
      ),
      "not yet in the store",
    ),
    tile("Storage", bytes(sum(all, "stored")), "as written, before compaction"),
    tile(
      "Compression",
      written ? ratio(sum(all, "bytes") / written) : NONE,
      "bytes received to bytes written",
    ),
    !isStandalone &&
      tile("Balance", busiest ? ratio(busiest) : NONE, "the busiest against the mean"),
  );
}

function status({ hasLeft, reachable, error }) {
  if (hasLeft) return badge("Stopped");
  return h("span", { title: error }, reachable ? badge("Up", "good") : badge("Down", "bad"));
}

function nodeTable(rows, forget) {
  const total = sum(rows, "added");
  const figure = (title, name, format, isLasting) => ({
    title,
    isNumber: true,
    render: ({ last, node }) =>
      last[name] != null && (node.reachable || isLasting) ? format(last[name], last) : NONE,
  });
  const share = ({ added, color }) =>
    total ? h("div.row", meter(added / total, color), percent(added / total)) : NONE;
  const backlog = (size, { segments }) => `${bytes(size)} in ${plural(segments, "file")}`;
  const isDown = ({ reachable, hasLeft }) => !reachable && !hasLeft;
  return table(
    [
      { title: "State", render: ({ node }) => status(node) },
      { title: "Address", render: ({ name }) => name },
      { title: "Id", render: ({ node }) => h("span.mono.muted", node.node_id) },
      figure("Events/s", "eventRate", compact),
      figure("Bytes/s", "byteRate", bytes),
      { title: "Share of events", render: share },
      figure("Backlog", "backlog", backlog, true),
      figure("Memory", "memory", bytes),
      figure("Storage", "stored", bytes, true),
      { title: "Commit", render: ({ last }) => h("span.mono", last.commit ?? NONE) },
      {
        title: "",
        render: ({ node }) =>
          isDown(node) && button("Forget", () => forget(node), { look: "quiet" }),
      },
    ],
    rows,
  );
}

function chartCard({ router, preferences }, rows, [label, figure, format], isStandalone) {
  const times = [...new Set(rows.flatMap(({ line }) => line.map(({ step }) => step)))].sort(
    (a, b) => a - b,
  );
  const series = rows.map(({ name, color, line }) => {
    const byStep = new Map(line.map((sample) => [sample.step, sample[figure]]));
    return { name, color, values: times.map((time) => byStep.get(time) ?? null) };
  });
  const onZoom = isStandalone ? null : (start, end) => router.set(between(start, end));
  const spec = { label, kind: "lines", series, times, step: usualStep(times), format, onZoom };
  return card(label, chart({ ...spec, zone: preferences.zone }), !isStandalone && legend(series));
}
