"""A caller with its own Spark session, which runs one command after another so that tests share a cluster.

Each line of standard input is a command's arguments as JSON. Each answer is a line on standard output.
"""

import io
import json
import sys
from contextlib import redirect_stderr, redirect_stdout

from threadpoolctl import threadpool_info

from dtkspark.cli import main
from dtkspark.spark.executors import SparkExecutor
from dtkspark.spark.session import SparkOptions, spark_session


def report_threads(spark):
    def threads(_):
        return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]

    print(json.dumps(SparkExecutor(spark).map("Counting threads", [0, 1], threads)))


def run(spark, arguments):
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        code = 0
        try:
            if arguments == ["threads"]:
                report_threads(spark)
            elif arguments == ["settings"]:
                print(json.dumps([spark.sparkContext.applicationId, dict(spark.sql("set").collect())]))
            else:
                main(arguments)
        except SystemExit as stopped:
            code = stopped.code
    return code, out.getvalue(), err.getvalue()


if __name__ == "__main__":
    with spark_session(SparkOptions(sys.argv[1], json.loads(sys.argv[2]))) as session:
        for line in sys.stdin:
            print(json.dumps(run(session, json.loads(line))), flush=True)
