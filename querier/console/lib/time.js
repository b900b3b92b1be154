// An instant is milliseconds since 1970. A range is { from, to } as the API spells them, so that
// the server's clock, not the browser's, says what "1h" means.

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const UNITS = {
  s: SECOND,
  m: MINUTE,
  h: HOUR,
  d: DAY,
  w: 7 * DAY,
  M: 30.44 * DAY,
  y: 365.25 * DAY,
};
const WRITTEN = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(?:(:\d\d)(\.\d+)?)?)? ?(Z|[+-]\d\d:\d\d)?$/;

/** NaN unless it is a time. One without an offset is in `zone`, which is "utc" or "local". */
export function parseTime(text, zone = "utc") {
  const found = typeof text === "string" && WRITTEN.exec(text);
  if (!found) return Number.NaN;
  const [, date, clock = "00:00", seconds = "", fraction = 0, offset] = found;
  const whole = Date.parse(`${date}T${clock}${seconds}${offset ?? (zone === "utc" ? "Z" : "")}`);
  return whole + fraction * SECOND;
}

export function offsetOf(instant, zone) {
  return zone === "utc" ? 0 : -new Date(instant).getTimezoneOffset() * MINUTE;
}

/** Like 2026-03-04 10:00:00.000. */
export function formatTime(instant, zone) {
  const shifted = new Date(instant + offsetOf(instant, zone));
  return Number.isNaN(shifted.getTime())
    ? ""
    : shifted.toISOString().slice(0, 23).replace("T", " ");
}

/** A time from the API or an instant, to the second, or a dash. */
export function formatMoment(time, zone) {
  const instant = typeof time === "number" ? time : parseTime(time);
  return formatTime(instant, zone).slice(0, 19) || "–";
}

export function rangeOf(params, usual = "1h") {
  return { from: params.get("from") || usual, to: params.get("to") || "now" };
}

export function between(start, end) {
  return { from: new Date(start).toISOString(), to: new Date(end).toISOString() };
}

/** The range as a request's keys. */
export function span(range) {
  return { startTime: range.from, endTime: range.to };
}

/** Roughly where a range begins and ends, by the browser's clock. */
export function edges(range) {
  const end = range.to === "now" ? Date.now() : parseTime(range.to);
  const terms = [...range.from.matchAll(/([\d.]+) *([smhdwMy])/g)];
  const length = terms.reduce((sum, [, number, unit]) => sum + number * UNITS[unit], 0);
  return [terms.length ? end - length : parseTime(range.from), end];
}
