"""The jobs on Spark. No other package imports pyspark."""

from dtkspark.spark.release import follow_spark_home

follow_spark_home()
