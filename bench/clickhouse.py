"""ClickHouse, in this process through chdb: it loads a file, so it pays nothing for HTTP."""

import time

from chdb import session

from bench.systems import scratch

TABLE = """
CREATE TABLE logs (
    timestamp DateTime64(6), level LowCardinality(String), service LowCardinality(String),
    message String, trace_id String, duration_ms Float64,
    http Tuple(method LowCardinality(String), path String, status UInt16, bytes UInt64,
               user_agent LowCardinality(String)),
    client Tuple(ip String, user_id UInt32),
    kubernetes Tuple(namespace LowCardinality(String), pod LowCardinality(String),
                     node LowCardinality(String)),
    sampled Bool, error Tuple(message LowCardinality(String), retryable Bool),
    INDEX words lower(message) TYPE tokenbf_v1(32768, 3, 0) GRANULARITY 1,
    INDEX ids trace_id TYPE bloom_filter GRANULARITY 1
) ENGINE MergeTree ORDER BY timestamp SETTINGS fsync_after_insert = 1
"""


def load_cpu_seconds(events: list[bytes]) -> float:
    with scratch() as folder, session.Session(str(folder / "clickhouse")) as database:
        (folder / "events.jsonl").write_bytes(b"\n".join(events))
        database.query(TABLE)
        database.query("SET date_time_input_format = 'best_effort'")
        started = time.process_time()
        database.query(f"INSERT INTO logs FROM INFILE '{folder}/events.jsonl' FORMAT JSONEachRow")
        seconds = time.process_time() - started
        if int(str(database.query("SELECT count() FROM logs"))) != len(events):
            raise RuntimeError("ClickHouse did not load every event")
    return seconds
