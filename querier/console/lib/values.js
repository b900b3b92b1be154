// A number that JavaScript would round is kept as its source text, in a JSON.rawJSON.
// `text` and JSON.stringify both write it back digit for digit.

const MAY_ROUND = /[:,[]\s*-?[\d.]{16}/;

export function parseJson(source) {
  if (!MAY_ROUND.test(source)) return JSON.parse(source);
  return JSON.parse(source, (_, value, context) =>
    typeof value === "number" && context.source.length > 15 && String(value) !== context.source
      ? JSON.rawJSON(context.source)
      : value,
  );
}

/** A record leaves out its nulls, and a column may be named `constructor` or `undefined`. */
export function cell(record, name) {
  return name !== undefined && Object.hasOwn(record, name) ? record[name] : null;
}

export function text(value) {
  if (value == null) return "";
  return typeof value === "string" ? value : JSON.stringify(value);
}

export function isNumber(value) {
  return typeof value === "number" || JSON.isRawJSON(value);
}

/** For drawing, where rounding does no harm. */
export function approximate(value) {
  return isNumber(value) ? Number(text(value)) : null;
}

export function clipped(value, length) {
  const whole = text(value);
  return whole.length > length ? `${whole.slice(0, length)}…` : whole;
}

export function sqlName(name) {
  return `"${name.replaceAll('"', '""')}"`;
}

export function sqlText(value) {
  return `'${value.replaceAll("'", "''")}'`;
}
