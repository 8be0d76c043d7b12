"""spark-submit [SPARK FLAGS] jobs/apply.py [the flags of `dtkspark apply`]"""

from dtkspark.cli import job

if __name__ == "__main__":
    job("apply")
