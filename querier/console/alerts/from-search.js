// A search in Explore, as the beginning of a rule.

import { h } from "../lib/dom.js";
import { fromWhere } from "../sql/selection.js";
import { spelled } from "../sql/tokens.js";
import { columnChoice } from "../ui/column-choice.js";
import { field } from "../ui/forms.js";
import { formDialog } from "../ui/overlays.js";

export function alertOnSearch({ router }, search, title, signal) {
  const choice = columnChoice("by", search.stream.columns, "All rows together");
  const fields = [
    h("p", "The rule counts the rows that match. Next you set its threshold, beside a preview."),
    field("Count by", choice, "Each value of a field, such as each host, fires on its own"),
  ];
  const go = ({ by }) => {
    const name = by && spelled(by);
    const sql = `SELECT ${name && `${name}, `}count(*)\n${fromWhere(search)}${name && `\nGROUP BY ${name}`}`;
    router.go("alerts", { view: "new", title, sql });
  };
  formDialog("Alert on this search", fields, "Continue", go, { signal });
}
