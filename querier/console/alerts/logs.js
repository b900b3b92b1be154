// From a rule back to the rows that it counted.

import { term } from "../explore/terms.js";
import { between, edges } from "../lib/time.js";
import { selectionOf } from "../sql/selection.js";

const MAX_WHOLE_LABEL = 200; // The server cuts longer ones.

/** The rule's window as it was at a time. */
function windowAt({ evalConfig }, to) {
  return edges({ from: evalConfig.rollingWindow.evalStart, to });
}

/**
 * A link to Explore, from the window that ended at `since` up to `until` or now. A query that is
 * more than a filter on one stream opens in SQL.
 */
export function logsHref(router, rule, { labels = {}, since, until } = {}) {
  const range = since
    ? { from: between(...windowAt(rule, since)).from, to: until }
    : { from: rule.evalConfig.rollingWindow.evalStart };
  const { table, clauses, columns } = selectionOf(rule.query) ?? {};
  if (!rule.datasets.includes(table)) return router.href("sql", { sql: rule.query, ...range });
  const terms = Object.entries(labels)
    .filter(([name, value]) => columns.includes(name) && !(value?.length > MAX_WHOLE_LABEL))
    .map(([name, value]) => term(name, value));
  const q = terms.join(" ") || null;
  return router.href("explore", { stream: table, where: clauses.WHERE, q, ...range });
}
