import { subpages } from "../ui/subpages.js";
import { Board } from "./board.js";
import { boardList } from "./list.js";

export function open(app, signal) {
  const choose = (params, lifetime) =>
    params.get("id") ? new Board(app, params.get("id"), lifetime) : boardList(app, lifetime);
  return subpages(["id"], choose, signal);
}
