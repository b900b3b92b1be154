// What dashboards, saved queries and views have in common.

export function mayChange(session, author) {
  return author === session.name || session.may("manage_queries");
}

export function itemPath(kind, id) {
  return `/${kind}/${encodeURIComponent(id)}`;
}

/** The items of a list that was typed with commas or on lines. */
export function typedList(text) {
  return [...new Set(text.split(/[,\n]/).map((item) => item.trim()))].filter(Boolean);
}
