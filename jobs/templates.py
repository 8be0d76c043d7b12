"""spark-submit [SPARK FLAGS] jobs/templates.py [the flags of `dtkspark templates`]"""

from dtkspark.cli import job

if __name__ == "__main__":
    job("templates")
