"""A query as the server sees it: snapshot, prune, gather, and hand to a worker."""
