"""spark-submit [SPARK FLAGS] jobs/evaluate.py [the flags of `dtkspark evaluate`]"""

from dtkspark.cli import job

if __name__ == "__main__":
    job("evaluate")
