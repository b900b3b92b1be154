// Figures for people. Values from logs never pass through here.

const WHOLE = new Intl.NumberFormat("en", { maximumSignificantDigits: 15 });
const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const SIZES = { TB: 1e12, GB: 1e9, MB: 1e6, kB: 1e3, B: 1 };
const BINARY_SIZES = { TiB: 2 ** 40, GiB: 2 ** 30, MiB: 2 ** 20, KiB: 2 ** 10 };
const TYPED_SIZES = Object.entries({ ...SIZES, ...BINARY_SIZES }).sort((a, b) => b[1] - a[1]);

export const count = (number) => WHOLE.format(number);
export const compact = (number) => COMPACT.format(number);
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

export function percent(share) {
  if (share > 0 && share < 0.01) return "<1%";
  return share < 1 && share > 0.99 ? ">99%" : `${Math.round(share * 100)}%`;
}

export function bytes(number) {
  return scaled(number, SIZES);
}

/** For a setting: it reads as it was typed, and saving it unchanged changes nothing. */
export function exactBytes(number) {
  const [unit, size] = TYPED_SIZES.find(([, size]) => number % size === 0);
  return `${number / size} ${unit}`;
}

/** NaN unless it is a number with a unit, like 1.5 GB. */
export function parseBytes(text) {
  const [, number, unit] = /^([\d.]+) *([a-z]+)$/.exec(text.trim().toLowerCase()) ?? [];
  return Math.round(number * TYPED_SIZES.find(([name]) => name.toLowerCase() === unit)?.[1]);
}

/** The first few names of a list. */
export function some(names, most = 5) {
  const left = names.length - most;
  return names.slice(0, most).join(", ") + (left > 0 ? ` and ${count(left)} more` : "");
}

export function duration(ms) {
  return scaled(ms, { d: 864e5, h: 36e5, min: 6e4, s: 1e3, ms: 1, µs: 1e-3 });
}

function scaled(number, units) {
  const all = Object.entries(units);
  const [unit, size] = all.find(([, least]) => number >= least) ?? all.at(-1);
  return `${Number((number / size).toPrecision(3))} ${unit}`;
}
