import { h } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { badge } from "../ui/controls.js";
import { listing } from "../ui/listing.js";
import { empty } from "../ui/states.js";

const RESERVED = new Map([
  ["p_timestamp", "When the event arrived"],
  ["p_tags", "The request's X-P-Tag headers"],
  ["p_metadata", "The request's X-P-Meta headers"],
  ["p_overflow", "Fields past the limit on columns, as JSON"],
]);

export async function schema({ api, router, stream, signal }) {
  const all = await api.columns(stream, signal);
  const siblings = all.filter(({ siblingOf }) => siblingOf);
  const families = Map.groupBy(siblings, ({ siblingOf }) => siblingOf);
  const about = ({ name, siblingOf }) => {
    if (siblingOf) {
      const original = h("code", siblingOf);
      return [badge("Sibling", "warn"), h("span", "Values of ", original, " that had this type")];
    }
    const names = families.get(name)?.map((sibling) => sibling.name);
    if (!names) return h("span.muted", RESERVED.get(name));
    const others = h("code", names.join(", "));
    return [badge("Has siblings", "warn"), h("span", "Values of other types are in ", others)];
  };
  const link = ({ name }) => {
    const href = router.href("explore", { stream, field: name });
    return h("a.name.mono", { href, title: `The top values of ${name}` }, name);
  };
  const columns = [
    { title: "Name", render: link, sortBy: ({ name }) => name },
    { title: "Type", render: ({ stored }) => h("code", stored), sortBy: ({ stored }) => stored },
    { title: "About", render: (column) => h("div.row", about(column)) },
  ];
  const textOf = ({ name, stored, siblingOf }) =>
    `${name} ${stored} ${siblingOf || families.has(name) ? "siblings" : ""}`;
  const none = empty("No columns yet", "They are made as events arrive.");
  const only = router.href("streams", { stream, tab: "schema", find: "siblings" });
  return [
    families.size > 0 &&
      h(
        "p.note",
        `${plural(families.size, "field")} arrived with more than one type. A value that did not ` +
          "fit is in a sibling column, so a filter on the first column alone misses it.",
        h("a", { href: only }, "Show them"),
      ),
    listing(router, { noun: "column", columns, rows: all, textOf, none }),
  ];
}
