"""spark-submit [SPARK FLAGS] jobs/compare.py [the flags of `dtkspark compare`]"""

from dtkspark.cli import job

if __name__ == "__main__":
    job("compare")
