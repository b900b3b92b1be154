"""Have real Spark, with two executors, answer questions about a published stream, and compare.

With --jar, Spark finds and reads the table through Iceberg's own runtime. Without it, PyIceberg
plans the table's snapshot, and Spark reads exactly those files by the table's field ids.
"""

import argparse
import math
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pyspark
from pyspark.sql import SparkSession, types

from tests.support.access import new_key, new_role, privilege
from tests.support.api import eventually, ok
from tests.support.deployments import Standalone, running
from tests.support.iceberg import NEW_YEAR, catalog_of, events, instant, publish, rewritten
from tests.support.lifecycle import TIMED, days_ago, erased, retain

LOOPBACK = "127.0.0.1"
EXECUTORS = 2
NOON = f"CAST('{instant(NEW_YEAR + 36 * 3600)}' AS timestamp)"

# Each as Spark spells it, and as we do if that differs.
QUESTIONS = [
    ["SELECT count(*), sum(n), count(since0), min(message), max(message) FROM app"],
    ["SELECT zone, ok, count(*), sum(load), max(ratio) FROM app GROUP BY 1, 2"],
    [f"SELECT count(*), sum(n) FROM app WHERE t >= {NOON}"],
    [f"SELECT count(*) FROM app WHERE p_timestamp > CAST('{days_ago(1)}' AS timestamp)"],
    ["SELECT n, message, tags, sizes, load FROM app WHERE n % 997 = 0 OR load = 0.5"],
    ["SELECT count(*) FROM app WHERE message LIKE 'übel%' AND ratio > 0.25"],
    [
        "SELECT User, user_2, `http.path`, count(*) FROM app GROUP BY 1, 2, 3",
        'SELECT "User", "user", "http.path", count(*) FROM app GROUP BY 1, 2, 3',
    ],
    [
        "SELECT n, unix_micros(t), unix_millis(p_timestamp) FROM app WHERE n % 499 = 0",
        "SELECT n, CAST(t AS bigint) / 1000 AS a, CAST(p_timestamp AS bigint) AS b FROM app "
        "WHERE n % 499 = 0",
    ],
]

SPARK_TYPES = {
    "string": types.StringType(),
    "long": types.LongType(),
    "double": types.DoubleType(),
    "boolean": types.BooleanType(),
    "timestamptz": types.TimestampType(),
}


def changes(api):
    ok(api.create("app", TIMED | {"X-P-Custom-Partition": "zone"}))
    api.ingest("app", events(range(20_000)))
    api.compact("app")
    ok(publish(api, "app"))
    yield "publishing"
    api.ingest("app", events(range(20_000, 30_000)))
    api.ingest("app", [events([30_000])[0] | {"t": days_ago(0), "load": 0.5}])
    api.flush("app")
    yield "a flush that adds a column and widens another"
    api.compact("app")
    erased(api, "app", "n % 7 = 3")
    yield "compaction and a deletion"
    ok(retain(api, "app", duration="30d"))
    eventually(lambda: api.count("app") == 1)
    yield "retention"


def start_spark(server, jar):
    os.environ.update(
        SPARK_HOME=pyspark.__path__[0],
        SPARK_LOCAL_IP=LOOPBACK,
        SPARK_LOCAL_HOSTNAME=LOOPBACK,
        SPARK_SCALA_VERSION="2.13",
        PYSPARK_PYTHON=sys.executable,
        JAVA_TOOL_OPTIONS="-XX:TieredStopAtLevel=1",  # The jobs are too short to repay more.
    )
    options = {
        "spark.master": f"local-cluster[{EXECUTORS},1,1024]",
        "spark.driver.host": LOOPBACK,
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
        "spark.master.rest.enabled": "false",
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.warehouse.dir": str(server.folder / "warehouse"),
    }
    if jar:
        key = new_key(server.api, new_role(server.api, privilege("reader", "app")))
        catalog = "spark.sql.catalog.skidway"
        options |= {
            "spark.jars": str(jar.resolve()),
            catalog: "org.apache.iceberg.spark.SparkCatalog",
            f"{catalog}.type": "rest",
            f"{catalog}.uri": f"{server.url}/api/v1/iceberg",
            f"{catalog}.token": key["apiKey"],
            f"{catalog}.cache-enabled": "false",
        }
    else:
        options["spark.sql.parquet.fieldId.read.enabled"] = "true"
        # Unlike Iceberg's, this reader would read a column by its id and filter it by its name.
        options["spark.sql.parquet.filterPushdown"] = "false"
    return SparkSession.builder.config(map=options).getOrCreate()


def as_planned(spark, table):
    def spark_type(kind):
        if kind.is_primitive:
            return SPARK_TYPES[str(kind)]
        return types.ArrayType(spark_type(kind.element_type))

    fields = [
        types.StructField(f.name, spark_type(f.field_type), True, {"parquet.field.id": f.field_id})
        for f in table.schema().fields
    ]
    files = [task.file.file_path for task in table.scan().plan_files()]
    return spark.read.schema(types.StructType(fields)).parquet(*files)


def agree(ours, theirs):
    def same(one, other):
        return math.isclose(one, other) if type(one) is type(other) is float else one == other

    ours, theirs = (sorted(map(list, rows), key=repr) for rows in (ours, theirs))
    rows = zip(ours, theirs, strict=True)
    return len(ours) == len(theirs) and all(all(map(same, *pair)) for pair in rows)


def compare(spark, api, jar):
    """Return how many answers differ."""
    table = catalog_of(api).load_table("logs.app")
    frame = spark.table("skidway.logs.app") if jar else as_planned(spark, table)
    frame.createOrReplaceTempView("app")
    wrong = 0
    for spellings in QUESTIONS:
        ours = [list(row.values()) for row in api.rows(spellings[-1], sendNull=True)]
        if not agree(ours, theirs := spark.sql(spellings[0]).collect()):
            print(f"{spellings[0]}\n  Skidway: {ours}\n  Spark: {theirs}")
            wrong += 1
    return wrong


def busy_executors(spark):
    found = spark.sparkContext._jsc.sc().statusStore().executorList(True)
    executors = map(found.apply, range(found.size()))
    return sum(each.id() != "driver" and each.totalInputBytes() > 0 for each in executors)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.spark", description=__doc__)
    parser.add_argument("--jar", type=Path, help="iceberg-spark-runtime, for this release of Spark")
    jar, wrong = parser.parse_args().jar, 0
    with (
        TemporaryDirectory() as folder,
        running(Standalone(Path(folder), P_COMPACT_INTERVAL="1")) as server,
        start_spark(server, jar) as spark,
    ):
        reader = "Iceberg's runtime" if jar else "its own reader, on the files that PyIceberg plans"
        print(f"Spark {spark.version}, with {reader}")
        for change in changes(server.api):
            rewritten(server.api, "app")
            differing = compare(spark, server.api, jar)
            print(f"After {change}: {len(QUESTIONS) - differing} of {len(QUESTIONS)} answers agree")
            wrong += differing
        print(f"{(busy := busy_executors(spark))} executors read files")
    sys.exit(bool(wrong or busy != EXECUTORS))


if __name__ == "__main__":
    main()
