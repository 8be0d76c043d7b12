"""Starting Spark, and running tasks on it. Only this package and ``ml`` import pyspark."""

from dtkspark.spark.release import follow_spark_home

follow_spark_home()
