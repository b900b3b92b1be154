// A dashboard is replaced whole, so each change is made to a copy that was read a moment before.
// What others have added since the page opened is kept, and so are other clients' keys.
// The copy has its `modified`, so the server refuses it if somebody has got in between.

import { itemPath } from "../lib/api.js";

export const boardPath = (id) => itemPath("dashboards", id);

export async function changeBoard(api, id, change, tries = 5) {
  const body = change(await api.get(boardPath(id)));
  return api.json("PUT", boardPath(id), { body }).catch((error) => {
    if (error.status !== 409 || tries === 1) throw error;
    return changeBoard(api, id, change, tries - 1);
  });
}

export function newTile(fields) {
  // crypto.randomUUID is missing from a page that is served over plain HTTP.
  const [random] = crypto.getRandomValues(new BigUint64Array(1));
  return { ...fields, tile_id: random.toString(36) };
}

export const withTile = (id, changes) => (board) => {
  if (!board.tiles.some(({ tile_id }) => tile_id === id))
    throw new Error("Somebody has removed this tile from the dashboard.");
  const tiles = board.tiles.map((tile) => (tile.tile_id === id ? { ...tile, ...changes } : tile));
  return { ...board, tiles };
};

export const withoutTile = (id) => (board) => ({
  ...board,
  tiles: board.tiles.filter(({ tile_id }) => tile_id !== id),
});

export const withTileMoved = (id, otherId) => (board) => {
  const placeOf = (wanted) => board.tiles.findIndex(({ tile_id }) => tile_id === wanted);
  const [from, to] = [id, otherId].map(placeOf);
  if (from < 0 || to < 0) return board;
  return { ...board, tiles: board.tiles.toSpliced(from, 1).toSpliced(to, 0, board.tiles[from]) };
};
