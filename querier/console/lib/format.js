// Figures for people. Values from logs never pass through here.

const WHOLE = new Intl.NumberFormat("en", { maximumSignificantDigits: 15 });
const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const count = (number) => WHOLE.format(number);
export const compact = (number) => COMPACT.format(number);
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

export function percent(share) {
  if (share > 0 && share < 0.01) return "<1%";
  return share < 1 && share > 0.99 ? ">99%" : `${Math.round(share * 100)}%`;
}

export function bytes(number) {
  return scaled(number, { TB: 1e12, GB: 1e9, MB: 1e6, kB: 1e3, B: 1 });
}

export function duration(ms) {
  return scaled(ms, { d: 864e5, h: 36e5, min: 6e4, s: 1e3, ms: 1, µs: 1e-3 });
}

function scaled(number, units) {
  const all = Object.entries(units);
  const [unit, size] = all.find(([, least]) => number >= least) ?? all.at(-1);
  return `${Number((number / size).toPrecision(3))} ${unit}`;
}
