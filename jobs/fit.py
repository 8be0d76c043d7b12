"""spark-submit [SPARK FLAGS] jobs/fit.py [the flags of `dtkspark fit`]"""

from dtkspark.cli import job

if __name__ == "__main__":
    job("fit")
