"""spark-submit [SPARK FLAGS] jobs/search.py [the flags of `dtkspark search`]"""

from dtkspark.cli import job

if __name__ == "__main__":
    job("search")
