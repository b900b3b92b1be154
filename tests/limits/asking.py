"""The limits on what is asked of the query node, and on what it keeps for people."""

import json
from contextlib import ExitStack

from tests.limits.limit import MIB, Limit, names, padded
from tests.support.alerting import add_target, definition
from tests.support.api import ALL_TIME, ok
from tests.support.exploring import ask

COLUMNS = names(40)  # Of each test's stream, beside `message`.
UNUSED_ENDPOINT = "http://127.0.0.1:9/"  # No rule here ever fires, so nothing is sent to it.


def query(sql):
    return lambda api, stream, n: api.query(sql(n).replace("FROM T", f"FROM {stream}"))


def explore(route, body):
    return lambda api, stream, n: ask(api, stream, route, **body(n))


def count_of(route, key, most, **more):
    return Limit(most, most * 100, 400, key, explore(route, lambda n: {key: n} | more))


def searches(text):
    return lambda api, stream, n: api.http.post(
        f"/logstream/{stream}/search", json={"search": text(n)}
    )


def posts(path, body):
    return lambda api, stream, n: api.http.post(path.format(stream), json=body(n))


def pages(path):
    return Limit(
        *(1000, 100_000, 400, "limit"),
        lambda api, stream, n: api.http.get(path.format(stream), params={"limit": n}),
    )


def retains(rule):
    task = {"description": "", "action": "delete"}
    return lambda api, stream, n: api.http.put(
        f"/logstream/{stream}/retention", json=[task | rule(n)]
    )


def dashboards(more):
    return posts("/dashboards", lambda n: {"title": "t"} | more(n))


def saved_queries(more):
    usual = {"stream_name": "s", "filter_name": "f", "query": {"filter_type": "search"}}
    return posts("/filters", lambda n: usual | more(n))


def views(body):
    return lambda api, stream, n: api.http.put(f"/views/{stream}_view", json=body(n))


def rules(more):
    def send(api, stream, n):
        rule = definition(f"SELECT count(*) FROM {stream}", "<", 0)
        return api.http.post("/alerts", json=rule | more(api, stream, n))

    return send


def grouped(api, stream, n):
    columns = ", ".join(COLUMNS[:n])
    return {"query": f"SELECT {columns}, count(*) FROM {stream} GROUP BY {columns}"}


def targets(api, stream, n):
    return {"targets": names(n) if n > 20 else [add_target(api, UNUSED_ENDPOINT) for _ in range(n)]}


def tails(api, stream, n):
    """The first that is refused, or else the last."""
    with ExitStack() as opened:
        for _ in range(n):
            path = f"/logstream/{stream}/tail"
            response = opened.enter_context(api.http.stream("POST", path, json={}))
            if response.is_error:
                response.read()
                break
        return response


def history(api, stream, n):
    rule = rules(lambda *_: {})(api, stream, n).json()["id"]
    response = api.http.get(f"/alerts/{rule}/history", params={"limit": n})
    ok(api.http.delete(f"/alerts/{rule}"))
    return response


def tables(api, stream, n):
    tiles = [{"tile_id": "a", "streams": names(n)}]
    return api.http.post("/dashboards", json={"title": "t", "tiles": tiles})


def nested(depth):
    return json.loads("[" * depth + "]" * depth)


def any_of(count):
    return " OR ".join(names(count, "k1={}"))


STATEMENT = "SELECT count(*) FROM T WHERE "
LIMITS = {
    "a stream's name": Limit(200, 2000, 400, "200", lambda api, _, n: api.create("x" * n)),
    "custom partitions": Limit(
        *(3, 30, 400, "Custom-Partition"),
        lambda api, stream, n: api.create(
            f"{stream}p", {"X-P-Custom-Partition": ",".join(names(n))}
        ),
    ),
    "a query's length": Limit(
        *(MIB - 200, 10 * MIB, 413, "1048576"),
        query(lambda n: padded(STATEMENT + "message = '", n, "'")),
    ),
    "AND and OR terms": Limit(
        2000, 50_000, 400, "2000 AND", query(lambda n: STATEMENT + any_of(n))
    ),
    "unions": Limit(
        1000, 10_000, 400, "1000 UNION", query(lambda n: "SELECT 1" + " UNION ALL SELECT 1" * n)
    ),
    "terms in search": Limit(
        64, 640, 400, "64 terms", query(lambda n: f"{STATEMENT}search('{' '.join(names(n))}')")
    ),
    "characters in search": Limit(
        4096, 400_000, 400, "4096 characters", query(lambda n: f"{STATEMENT}search('{'é' * n}')")
    ),
    "a filter": Limit(
        *(65_536, 650_000, 400, "65536 characters"),
        explore("rows", lambda n: {"filter": padded("message = '", n, "'")}),
    ),
    "a search": Limit(4096, 400_000, 400, "4096 characters", searches(lambda n: "x" * n)),
    "brackets in a search": Limit(
        16, 2000, 400, "16 deep", searches(lambda n: "(" * n + "a" + ")" * n)
    ),
    "rows in a page": count_of("rows", "limit", 10_000),
    "thenBy": Limit(8, 40, 400, "thenBy", explore("rows", lambda n: {"thenBy": COLUMNS[:n]})),
    "lines of context": count_of("context", "lines", 10_000, time=ALL_TIME["endTime"]),
    "bins": count_of("counts", "bins", 10_000),
    "top series": count_of("counts", "top", 100, by="message"),
    "values": count_of("values", "limit", 1000, field="message"),
    "patterns": count_of("patterns", "limit", 1000, startTime="1h", endTime="now"),
    "tails": Limit(64, 90, 503, "64", tails),
    "refused records in a page": pages("/logstream/{}/rejected"),
    "records to replay": Limit(
        *(1000, 50_000, 400, "ids"),
        posts("/logstream/{}/rejected/replay", lambda n: {"ids": names(n, "{:x}")}),
    ),
    "days of retention": Limit(
        36_500, 10**9, 400, "36500d", retains(lambda n: {"duration": f"{n}d"})
    ),
    "the least size in retention": Limit(1000, 10, 400, "1 kB", retains(lambda n: {"maxSize": n})),
    "a dashboard": Limit(
        MIB - 1000, 10 * MIB, 413, "1048576", dashboards(lambda n: {"a": "x" * n})
    ),
    "a dashboard's depth": Limit(64, 640, 400, "64", dashboards(lambda n: {"a": nested(n - 1)})),
    "streams in a dashboard": Limit(1000, 50_000, 400, "1000", tables),
    "a dashboard's title": Limit(
        1000, 10**5, 400, "title", dashboards(lambda n: {"title": "x" * n})
    ),
    "a dashboard's tag": Limit(1000, 10**5, 400, "tags", dashboards(lambda n: {"tags": ["x" * n]})),
    "a tile's id": Limit(
        200, 2000, 400, "tile_id", dashboards(lambda n: {"tiles": [{"tile_id": "x" * n}]})
    ),
    "a saved query": Limit(
        MIB - 1000, 10 * MIB, 413, "1048576", saved_queries(lambda n: {"a": "x" * n})
    ),
    "a saved query's depth": Limit(
        64, 640, 400, "64", saved_queries(lambda n: {"a": nested(n - 1)})
    ),
    "a saved query's name": Limit(
        1000, 10**5, 400, "filter_name", saved_queries(lambda n: {"filter_name": "x" * n})
    ),
    "a view's SQL": Limit(
        65_536, 650_000, 400, "query", views(lambda n: {"query": padded("SELECT '", n, "' AS a")})
    ),
    "a view's description": Limit(
        *(4096, 400_000, 400, "description"),
        views(lambda n: {"query": "SELECT 1 AS a", "description": "x" * n}),
    ),
    "a rule's title": Limit(
        200, 2000, 400, "title", rules(lambda *given: {"title": "x" * given[2]})
    ),
    "a rule's tag": Limit(200, 2000, 400, "tags", rules(lambda *given: {"tags": ["x" * given[2]]})),
    "a rule's tags": Limit(50, 5000, 400, "tags", rules(lambda *given: {"tags": names(given[2])})),
    "a rule's targets": Limit(20, 2000, 400, "targets", rules(targets)),
    "columns that name a group": Limit(10, 40, 400, "10", rules(grouped)),
    "a rule's history": Limit(500, 50_000, 400, "limit", history),
    "rules in a page": pages("/alerts"),
    "a user's name": Limit(64, 640, 400, "64", lambda api, _, n: api.http.post(f"/user/{'x' * n}")),
    "a role's name": Limit(
        *(64, 640, 400, "64"),
        lambda api, _, n: api.http.put(f"/role/{'x' * n}", json=[{"privilege": "admin"}]),
    ),
}
