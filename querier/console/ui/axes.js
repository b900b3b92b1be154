import { DAY, formatTime, HOUR, MINUTE, offsetOf, SECOND } from "../lib/time.js";

const TIME_STEPS = [
  ...[1, 2, 5, 10, 20, 50, 100, 200, 500],
  ...[SECOND, MINUTE].flatMap((unit) => [1, 2, 5, 10, 15, 30].map((count) => count * unit)),
  ...[1, 2, 3, 6, 12].map((count) => count * HOUR),
  ...[1, 2, 7, 14, 30, 90, 365].map((count) => count * DAY),
];

/** Round values from `low` to `high`, at most about `wanted` of them. */
export function valueTicks(low, high, wanted, leastStep) {
  const rough = Math.max((high - low) / wanted, leastStep);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.ceil(low / step);
  const length = Math.floor(high / step) - first + 1;
  return Array.from({ length }, (_, index) => (first + index) * step);
}

/** The least round length of time that is at least this one. */
export function timeStep(rough) {
  return TIME_STEPS.find((size) => size >= rough) ?? Math.ceil(rough / DAY) * DAY;
}

/** At most `most` round times within the span, each with its label. */
export function timeTicks(start, end, most, zone) {
  const step = timeStep((end - start) / most);
  const offset = offsetOf(start, zone);
  const ticks = [];
  for (let wall = Math.ceil((start + offset) / step) * step; wall - offset <= end; wall += step) {
    // Days keep to midnight when the clocks change.
    const at = wall - (step >= DAY ? offsetOf(wall - offset, zone) : offset);
    ticks.push([at, timeLabel(formatTime(at, zone), step)]);
  }
  return ticks;
}

function timeLabel(written, step) {
  if (step >= 30 * DAY) return written.slice(0, 10);
  if (written.endsWith("00:00:00.000")) return written.slice(5, 10);
  return written.slice(11, step >= MINUTE ? 16 : step >= SECOND ? 19 : 23);
}

/** For each series, where each of its marks begins and ends. */
export function stacked(series, isStacked) {
  const [above, below] = [[], []];
  return series.map(({ values }) =>
    values.map((value, index) => {
      if (!isStacked || value === null) return [0, value];
      const pile = value < 0 ? below : above;
      const base = pile[index] ?? 0;
      pile[index] = base + value;
      return [base, base + value];
    }),
  );
}
