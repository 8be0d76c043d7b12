"""spark-submit [SPARK FLAGS] jobs/parse.py [the flags of `dtkspark parse`]"""

from dtkspark.cli import job

if __name__ == "__main__":
    job("parse")
