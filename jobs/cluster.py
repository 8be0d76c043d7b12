"""spark-submit [SPARK FLAGS] jobs/cluster.py [the flags of `dtkspark cluster`]"""

from dtkspark.cli import job

if __name__ == "__main__":
    job("cluster")
