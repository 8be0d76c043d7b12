"""The jobs on Spark. No other package imports pyspark."""
