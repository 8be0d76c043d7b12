"""spark-submit [SPARK FLAGS] jobs/measure.py [the flags of `dtkspark measure`]"""

from dtkspark.cli import job

if __name__ == "__main__":
    job("measure")
