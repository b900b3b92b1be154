// An interval that is followed by the comment /* auto */ is fitted to the range. Such SQL is still
// right for any other client, which gets the interval as it is written.

import { edges, SECOND } from "../lib/time.js";
import { timeStep } from "../ui/axes.js";
import { tokens } from "./tokens.js";

const MOST_STEPS = 120;

export const AUTO_STEP = "'1 minute' /* auto */";

/** The SQL to send, and the step if it has one. Errors keep their places in it. */
export function fitted(written, range) {
  const [start, end] = edges(range);
  if (!(start < end) || !written.includes("auto")) return { sql: written };
  const step = Math.max(SECOND, timeStep((end - start) / MOST_STEPS));
  let [sql, done] = ["", 0];
  tokens(written).forEach((comment, place, all) => {
    const interval = all[place - 1];
    if (interval?.kind !== "string" || !/^\/\* *auto *\*\/$/.test(comment.text)) return;
    const room = comment.end - interval.start;
    sql += written.slice(done, interval.start) + `'${step / SECOND} seconds'`.padEnd(room);
    done = comment.end;
  });
  return { sql: sql + written.slice(done), step: done ? step : undefined };
}
