// Enough of SQL's spelling to colour it, complete it and point into it. The server reads it.

import { sqlName } from "../lib/values.js";

export const KEYWORDS = `SELECT FROM WHERE GROUP BY ORDER HAVING LIMIT OFFSET AS AND OR NOT IN IS
  NULL TRUE FALSE LIKE ILIKE BETWEEN CASE WHEN THEN ELSE END JOIN LEFT RIGHT FULL INNER CROSS ON
  USING WITH UNION ALL EXCEPT INTERSECT DISTINCT ASC DESC INTERVAL OVER PARTITION FILTER EXISTS
  EXPLAIN DESCRIBE CAST TRY_CAST`.split(/\s+/);

// These are not coloured, but a bare name of theirs is a syntax error or means something else.
const RESERVED = `ANALYZE CLUSTER CURRENT_DATE CURRENT_TIME CURRENT_TIMESTAMP DISTRIBUTE EXCLUDE
  FETCH INTO LATERAL MINUS RETURNING SORT STRUCT TABLE TOP TRIM UNNEST VALUES VIEW`.split(/\s+/);

/** A name as it must be written. */
export function spelled(name) {
  const isTaken = [KEYWORDS, RESERVED].some((words) => words.includes(name.toUpperCase()));
  return isTaken || !/^[a-z_][a-z\d_]*$/.test(name) ? sqlName(name) : name;
}

const TOKEN =
  /(?<comment>--.*|\/\*[\s\S]*?(?:\*\/|$))|(?<string>'[^']*'?)|(?<quoted>(?:"[^"]*"?)+)|(?<number>\d[\d.]*)|(?<word>[\p{L}_][\p{L}\d_]*)|(?<sign>\S)/gu;

/** Each has a kind, a text, a start and an end. A word or a quoted name also has its `name`. */
export function tokens(sql) {
  return Array.from(sql.matchAll(TOKEN), ({ 0: text, index: start, groups }) => {
    const found = Object.keys(groups).find((group) => groups[group]);
    const kind = found === "word" && KEYWORDS.includes(text.toUpperCase()) ? "keyword" : found;
    const name = { word: text, quoted: text.replace(/^"|"$/g, "").replaceAll('""', '"') }[found];
    return { kind, text, name, start, end: start + text.length };
  });
}

// Errors that name a thing, rather than a line.
const NAMED = [
  /No field named (?:\S+?\.)??("(?:[^"]|"")+"|[^\s".]+)\.(?:\s|$)/,
  /Invalid function '(.+?)'/,
  /Function '(.+?)'/,
  /stream '(.+?)' does not exist/,
  /column "(?:[^".]+\.)?(.+?)" must appear in the GROUP BY/,
  /unqualified field (\S+)/,
];

/** The token that an error is about, if that can be told. */
export function placeOf(message, sql) {
  const all = tokens(sql);
  const [, line, column] = /^syntax error at line (\d+), column (\d+)/.exec(message) ?? [];
  if (line) {
    const lines = sql.split("\n").slice(0, line);
    lines.push([...lines.pop()].slice(0, column - 1).join(""));
    return all.find(({ end }) => end > lines.join("\n").length) ?? all.at(-1);
  }
  if (message.startsWith("syntax error at the end")) return all.at(-1);
  const written = NAMED.map((pattern) => pattern.exec(message)?.[1]).find(Boolean);
  const wanted = written?.replace(/^"|"$/g, "").toLowerCase();
  return wanted && all.find(({ name }) => name?.toLowerCase() === wanted);
}
