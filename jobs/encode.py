"""spark-submit [SPARK FLAGS] jobs/encode.py [the flags of `dtkspark encode`]"""

from dtkspark.cli import job

if __name__ == "__main__":
    job("encode")
