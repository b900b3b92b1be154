// The ingestors' figures over time: from pmeta in a cluster, and as they are polled otherwise.

import { edges, parseTime, SECOND } from "../lib/time.js";

const POINTS = 240;
const FIGURES = {
  events: "parseable_lifetime_events_ingested",
  bytes: "parseable_lifetime_events_ingested_size",
  written: "parseable_lifetime_storage_size_data",
  stored: "parseable_storage_size_data",
  backlog: "parseable_storage_size_staging",
  segments: "parseable_staging_files",
  memory: "process_resident_memory_bytes",
  commit: "commit",
};

/** The last report of each ingestor in each step of the range. */
export async function recorded(api, range, signal) {
  const [start, end] = edges(range);
  const step = Math.ceil((end - start) / POINTS / SECOND) || 60;
  const last = Object.values(FIGURES).map(
    (name) => `last_value("${name}" ORDER BY p_timestamp) AS "${name}"`,
  );
  const sql = `SELECT address, date_bin('${step} seconds', p_timestamp) AS step,
    max(p_timestamp) AS event_time, ${last.join(", ")} FROM pmeta GROUP BY 1, 2 ORDER BY 2`;
  return (await api.rows(sql, range, signal)).map(sample);
}

export async function current(api, signal) {
  return (await api.get("/cluster/metrics", signal)).map((report) => {
    for (const [name, sizes] of Object.entries(report).filter(([, value]) => value?.data >= 0)) {
      Object.assign(report, { [`${name}_data`]: sizes.data, [`${name}_staging`]: sizes.staging });
    }
    return sample(report);
  });
}

function sample(report) {
  const figures = Object.entries(FIGURES).map(([name, column]) => [name, report[column]]);
  const time = parseTime(report.event_time);
  const step = parseTime(report.step) || time;
  return { address: report.address, time, step, ...Object.fromEntries(figures) };
}

/** By address, its samples in order, each with its rates since the one before. */
export function withRates(samples) {
  const lines = Map.groupBy(samples, ({ address }) => address);
  for (const line of lines.values()) {
    line.forEach((now, place) => {
      const before = line[place - 1];
      const rate = (name) =>
        increase(before[name], now[name]) / ((now.time - before.time) / SECOND);
      now.added = before ? increase(before.events, now.events) : 0;
      now.eventRate = before ? rate("events") : null;
      now.byteRate = before ? rate("bytes") : null;
      now.compression = now.written ? now.bytes / now.written : null;
    });
  }
  return lines;
}

/**
 * Totals last across restarts. A crash can set one back a little, which is no traffic, and a new
 * disk starts it again from zero. The Grafana dashboard has the same rule.
 */
function increase(before, now) {
  if (now >= before) return now - before;
  return now < before / 2 ? now : 0;
}
