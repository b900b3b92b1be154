import { isInternal, streamPath } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { bytes, compact, count, plural } from "../lib/format.js";
import { between, DAY, formatMoment, formatTime, parseTime } from "../lib/time.js";
import { button, card, facts, meter, tile } from "../ui/controls.js";
import { empty, Slot } from "../ui/states.js";
import { table } from "../ui/table.js";
import { editPartitions } from "./creation.js";
import { sizeOf } from "./figures.js";
import { budgetFacts, editBudget, editRetention, retentionFacts } from "./limits.js";

const DAYS_AT_A_TIME = 10;

export async function overview(view) {
  const { api, session, stream, signal } = view;
  const [info, stats, retention, budget] = await Promise.all(
    ["info", "stats", "retention", "budget"].map((route) =>
      api.get(streamPath(stream, route), signal),
    ),
  );
  const settings = (title, pairs, isAllowed, edit) => {
    const label = `Edit the ${title.toLowerCase()}`;
    const tool = isAllowed && button("Edit", edit, { look: "quiet", "aria-label": label });
    return h("section.card", h("header.row", h("h2", title), tool), facts(pairs));
  };
  const may = (action) => session.may(action, stream);
  const isOwn = !isInternal(stream);
  return [
    tiles(stats, info, view.preferences.zone),
    h(
      "div.cards",
      settings("Partitions", partitionFacts(info), isOwn && may("create_stream"), () =>
        editPartitions(view, info),
      ),
      settings("Retention", retentionFacts(retention), may("set_retention"), () =>
        editRetention(view, retention),
      ),
      isOwn &&
        settings("Budget", budgetFacts(budget), may("set_budget"), () => editBudget(view, budget)),
    ),
    card("Days, in UTC", info.latestEventAt ? days(view, info) : noEvents(view, isOwn)),
  ];
}

function tiles({ ingestion, storage }, info, zone) {
  const [received, stored] = [sizeOf(ingestion.size), sizeOf(storage.size)];
  const moment = (title, time) => {
    const [date, clock] = formatMoment(time, zone).split(" ");
    return tile(title, date, clock && `at ${clock}`);
  };
  const deleted = ingestion.deleted_count;
  return h(
    "div.tiles",
    tile("Events", count(ingestion.count), `${deleted ? count(deleted) : "none"} deleted so far`),
    tile("Received", bytes(received), `${bytes(sizeOf(ingestion.lifetime_size))} in its lifetime`),
    tile(
      "Stored",
      bytes(stored),
      stored ? `${compact(received / stored)}× compression` : "nothing is in the store yet",
    ),
    moment("Newest event", info.latestEventAt),
    moment("Oldest event", info.firstEventAt),
    moment("Created", info.createdAt),
  );
}

function partitionFacts({ timePartition, timePartitionLimit, customPartition, staticSchemaFlag }) {
  return [
    ["Time column", timePartition ? h("code", timePartition) : "The time of arrival"],
    timePartitionLimit && ["Age limit", plural(Number(timePartitionLimit), "day")],
    ["Partition columns", customPartition ? h("code", customPartition) : "None"],
    ["Schema", staticSchemaFlag ? "Fixed" : "Grows with the events"],
  ];
}

function noEvents({ router, session, stream }, isOwn) {
  const send = h("a.button", { href: router.href("send", { stream }) }, "Send logs");
  const advice = "Each day that has events is listed here.";
  return empty("No events yet", advice, isOwn && session.may("ingest", stream) && send);
}

/** From the newest day back. Each is a request, so they come a few at a time. */
function days({ api, router, stream, signal }, info) {
  const slot = new Slot("div", signal);
  const [first, last] = [info.firstEventAt, info.latestEventAt].map(
    (time) => Math.floor(parseTime(time) / DAY) * DAY,
  );
  const rows = [];
  const more = async (loading) => {
    const starts = Array.from({ length: DAYS_AT_A_TIME }, (_, n) => last - (rows.length + n) * DAY);
    const ask = async (start) => {
      const date = formatTime(start, "utc").slice(0, 10);
      const options = { query: { date }, signal: loading };
      return { start, date, ...(await api.json("GET", streamPath(stream, "stats"), options)) };
    };
    rows.push(...(await Promise.all(starts.filter((start) => start >= first).map(ask))));
    const most = Math.max(1, ...rows.map(({ events }) => events));
    const link = ({ start, date }) =>
      h("a", { href: router.href("explore", { stream, ...between(start, start + DAY) }) }, date);
    const columns = [
      { title: "Day", render: link },
      { title: "Events", isNumber: true, render: ({ events }) => count(events) },
      { title: "", render: ({ events }) => events > 0 && meter(events / most) },
      { title: "Received", isNumber: true, render: ({ ingestion }) => bytes(ingestion) },
      { title: "Stored", isNumber: true, render: ({ storage }) => bytes(storage) },
    ];
    const earlier = button("Earlier days", () => slot.load(more), { look: "quiet" });
    return [table(columns, rows), rows.at(-1).start > first && earlier];
  };
  slot.load(more);
  return slot.element;
}
