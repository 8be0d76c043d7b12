"""spark-submit [SPARK FLAGS] jobs/count.py [the flags of `dtkspark count`]"""

from dtkspark.cli import job

if __name__ == "__main__":
    job("count")
