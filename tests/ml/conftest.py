import pandas as pd
import pytest


@pytest.fixture(scope="package")
def questions(demo_data):
    """The bundled questions: label, question and tree, with an id and a numbered label."""
    table = pd.read_csv(demo_data / "questions-train.tsv", sep="\t")
    return table.assign(id=range(len(table)), label=pd.factorize(table.label)[0].astype(float))


@pytest.fixture(scope="package")
def frame(spark, questions):
    rows = spark.createDataFrame(questions).coalesce(1).cache()
    yield rows
    rows.unpersist()
