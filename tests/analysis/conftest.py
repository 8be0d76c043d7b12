import numpy as np
import pyarrow as pa
import pytest

from dtkspark import DRP, read_trees
from dtkspark.analysis.vector_space import VectorSpace
from dtkspark.encoders.base import Kernel
from dtkspark.io.folders import vector_folder
from dtkspark.io.folders.commit import Plan, Staging
from dtkspark.io.location import locate


@pytest.fixture(scope="session")
def trees(demo_data):
    return read_trees(demo_data / "train.trees")


@pytest.fixture(scope="session")
def drp(small_model):
    return DRP.load(small_model)


@pytest.fixture(scope="session")
def store(tmp_path_factory):
    """Write a matrix as a vector folder of three parts with row groups of 17, without Spark."""

    def write(matrix, model=None, texts=None, components=None, **kept):
        space = VectorSpace.of(model, components) if model else None
        fingerprint = space.fingerprint if space else "unknown"
        settings = (
            Kernel(space.encoder).settings() | {"components": components} if space else {"encoder": "mine"}
        )
        kept, rows = pa.table(kept), len(matrix)
        columns = [
            ["corpus"] * rows,
            range(rows),
            texts or [f"Text {row}" for row in range(rows)],
            *kept.columns,
        ]
        schema = vector_folder.folder_schema(list(kept.schema), fingerprint)
        table = pa.table([*columns, vector_folder.vector_column(np.float32(matrix))], schema=schema)
        path, plan = tmp_path_factory.mktemp("vectors"), Plan({}, 0, False)
        staging, files = Staging(locate(path)), []
        staging.begin(plan, resumed=False)
        for task, part in enumerate(np.array_split(np.arange(rows), 3)):
            file = path / vector_folder.STAGING / str(task)
            with vector_folder.part_writer(file, schema) as writer:
                writer.write_table(table.take(part), row_group_size=17)
            files.append({file.name: file.stat().st_size})
        manifest = {"format": vector_folder.FORMAT, "format_version": 1, "space": fingerprint}
        manifest |= {"width": matrix.shape[1], "settings": settings, "counts": {"rows": rows, "rejects": 0}}
        staging.publish(plan, files, manifest, {})
        return path

    return write


@pytest.fixture(scope="session")
def planted():
    """Five tight groups in a shuffled order, with lengths that differ widely, and each row's group."""
    rng = np.random.default_rng(0)
    groups = rng.permutation(np.repeat(np.arange(5), [120, 100, 80, 60, 40]))
    rows = rng.standard_normal((5, 160))[groups] + 0.4 * rng.standard_normal((400, 160))
    return np.float32(rows * 10 ** rng.uniform(-3, 30, (400, 1))), groups
