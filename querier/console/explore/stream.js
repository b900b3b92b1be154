// What a stream's columns are for, judged by their names.

import { streamPath } from "../lib/api.js";
import { parseTime } from "../lib/time.js";
import { cell, text } from "../lib/values.js";

const USUAL = {
  message: ["message", "msg", "body", "log", "line", "span_name", "metric_name"],
  level: ["level", "severity_text", "severity", "log_level", "log.level", "loglevel", "lvl"],
  service: ["service", "service.name", "service_name", "app", "application"],
  trace: ["trace_id", "span_trace_id", "traceid", "trace.id"],
};
const OF_A_REQUEST = ["method", "http_method", "status", "http_status", "path", "http_path"];
const SOURCES = ["service", "service.name", "service_name", "app", "host", "host.name", "hostname"];
const SOURCE_ENDINGS = /(^|_|\.)(pod|pod.name|container.name|file)$/;
const SEVERITIES = [
  ["error", /^(err|fatal|crit|alert|emerg|panic|severe|[56]0$)/i],
  ["warn", /^(warn|40$)/i],
  ["info", /^(info|notice|30$)/i],
  ["debug", /^(debug|trace|fine|verbose|[12]0$)/i],
];

export const SEVERITY_ORDER = [...SEVERITIES.map(([name]) => name), "other"];

export function severity(level) {
  return SEVERITIES.find(([, pattern]) => pattern.test(text(level)))?.[0] ?? "other";
}

/** The column with that role, if there is one. */
function columnFor(role, columns) {
  const usable = columns.filter(
    ({ type }) => type === "text" || (role === "level" && type === "number"),
  );
  const found = USUAL[role].map((usual) => usable.find(({ name }) => name.toLowerCase() === usual));
  return found.find(Boolean)?.name;
}

export async function describeStream(api, name, signal) {
  const [columns, info] = await Promise.all([
    api.columns(name, signal),
    api.get(streamPath(name, "info"), signal),
  ]);
  const roles = Object.fromEntries(
    Object.keys(USUAL).map((role) => [role, columnFor(role, columns)]),
  );
  const has = (usual) => columns.some((column) => column.name === usual);
  const time = info.timePartition ?? "p_timestamp";
  return {
    ...roles,
    name,
    columns,
    time,
    usual: [roles.level, roles.service, ...(roles.message ? [] : OF_A_REQUEST)].filter(has),
    timeOf: (record) => parseTime(cell(record, time)),
    latest: parseTime(info.latestEventAt),
    sources: columns
      .filter(
        ({ name, type }) =>
          type === "text" && (SOURCES.includes(name) || SOURCE_ENDINGS.test(name)),
      )
      .map(({ name }) => name),
  };
}
