// The controls for when a rule fires. A threshold is never a JavaScript number, which would round.

import { ApiError } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { duration } from "../lib/format.js";
import { MINUTE } from "../lib/time.js";
import { text } from "../lib/values.js";
import { select } from "../ui/controls.js";
import { field, input } from "../ui/forms.js";

const OPERATORS = {
  ">": "is above",
  ">=": "is at least",
  "<": "is below",
  "<=": "is at most",
  "=": "is",
  "!=": "is not",
};
const FREQUENCIES = [0.25, 1, 5, 15, 60, 1440]; // Minutes.

export function conditionControls({ thresholdConfig: { operator, value }, evalConfig }) {
  const { evalStart, evalEnd, evalFrequency } = evalConfig.rollingWindow;
  const periods = [...new Set([...FREQUENCIES, Number(text(evalFrequency))])]
    .sort((a, b) => a - b)
    .map((minutes) => h("option", { value: minutes }, duration(minutes * MINUTE)));
  const every = h("select", { name: "every" }, periods);
  every.value = Number(text(evalFrequency));
  const late = { value: evalEnd === "now" ? "" : evalEnd, placeholder: "1m, if rows come late" };
  return [
    h(
      "div.row.condition",
      field("Fire when the value", select(OPERATORS, operator, { name: "operator" })),
      field("Threshold", input("threshold", { value: text(value), required: true })),
    ),
    h(
      "div.row.condition",
      field("Over the last", input("window", { value: evalStart, required: true })),
      field("Less the last", input("late", late)),
      field("Evaluate every", every),
    ),
  ];
}

export function typedCondition({ operator, threshold, window: evalStart, late, every }) {
  const [, sign, whole, rest] =
    /^([-+]?)0*(\d*)((?:\.\d+)?(?:e[-+]?\d+)?)$/i.exec(threshold.trim()) ?? [];
  if (whole === undefined || !/^[-+]?\.?\d/.test(threshold.trim()))
    throw new ApiError(400, "Write the threshold as a number, such as 1000 or 0.5.");
  const value = JSON.rawJSON(`${sign === "-" ? sign : ""}${whole || 0}${rest}`);
  const rollingWindow = {
    evalStart: evalStart.trim(),
    evalEnd: late.trim() || "now",
    evalFrequency: Number(every),
  };
  return { thresholdConfig: { operator, value }, evalConfig: { rollingWindow } };
}
