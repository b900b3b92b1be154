"""Views, and a query that never ends."""

from tests.support.api import ok

ENDLESS = "SELECT sum(a.value % (b.value + 1)) FROM range(1000000) a, range(100000000) b"


def put_view(api, name, sql):
    return api.http.put(f"/views/{name}", json={"query": sql})


def view(api, name, sql):
    ok(put_view(api, name, sql))
    return name
