"""A stage on disk: Spark's own ``metadata`` folder, and for a DRPModel a model folder beside it."""

from __future__ import annotations

from typing import Any, Self

from pyspark.ml.util import (
    DefaultParamsReader,
    DefaultParamsWriter,
    MLReadable,
    MLReader,
    MLWritable,
    MLWriter,
)
from pyspark.sql import SparkSession

from dtkspark.errors import DtkError
from dtkspark.io.folders import model_folder
from dtkspark.io.folders.commit import new_id
from dtkspark.io.location import Location, locate
from dtkspark.ml.params import Stage, value_of
from dtkspark.spark.executors import is_connect
from dtkspark.spark.hadoop import HadoopLocation
from dtkspark.spark.release import spark_release

FORMAT_VERSION = 1
_OUR_KEY = "dtkspark"


class Saved(Stage, MLWritable, MLReadable[Any]):
    def write(self) -> MLWriter:
        """A writer, as for any Spark stage."""
        return _Writer(self)

    @classmethod
    def read(cls) -> MLReader[Any]:
        """A reader, as for any Spark stage."""
        return _Reader(cls)

    @classmethod
    def _blank(cls, spark: SparkSession, path: str) -> Self:
        """The stage that is saved at ``path``, without its params."""
        return cls()

    def _save_more(self, spark: SparkSession, path: str) -> None:
        """Write what the params do not hold."""

    def _checksums(self) -> dict[str, str]:
        """By param, those of the files that decide the vectors but are not saved with the stage."""
        return {}


class _Writer(MLWriter):
    def __init__(self, stage: Saved) -> None:
        super().__init__()
        self._stage = stage
        self._ours = {"format_version": FORMAT_VERSION, "checksums": stage._checksums()}

    def save(self, path: Any) -> None:
        path, spark = str(path).rstrip("/"), self.sparkSession
        if not self.shouldOverwrite or is_connect(spark) or not (old := _folder(spark, path)).exists():
            super().save(path)
            return
        # Spark would delete the old stage before it writes the new.
        draft = f"{path}.{new_id()}.tmp"
        try:
            self.saveImpl(draft)
        except BaseException:
            _folder(spark, draft).delete()
            raise
        old.delete()
        _folder(spark, draft).move_to(old)

    def _handleOverwrite(self, path: str) -> None:
        if is_connect(self.sparkSession):
            from pyspark.ml.connect.readwrite import RemoteMLWriter

            RemoteMLWriter.handleOverwrite(path, True)
        else:
            super()._handleOverwrite(path)

    def saveImpl(self, path: str) -> None:
        DefaultParamsWriter.saveMetadata(self._stage, path, _entry(self.sparkSession), {_OUR_KEY: self._ours})
        self._stage._save_more(self.sparkSession, path)


class _Reader(MLReader[Any]):
    def __init__(self, kind: type[Saved]) -> None:
        super().__init__()
        self._kind = kind

    def load(self, path: Any) -> Saved:
        path, spark = str(path), self.sparkSession
        if not is_connect(spark) and (_folder(spark, path) / model_folder.HEADER).exists():
            raise DtkError(f"{path} is a model folder, not a saved stage; use DRPModel({path!r})")
        metadata = DefaultParamsReader.loadMetadata(path, _entry(spark))
        if metadata["class"] != f"{self._kind.__module__}.{self._kind.__name__}":
            raise DtkError(f"{path} holds a {metadata['class']}; load it with that class")
        if metadata[_OUR_KEY]["format_version"] > FORMAT_VERSION:
            raise DtkError(f"{path} is in a stage format that is too new; upgrade dtkspark")
        stage = self._kind._blank(spark, path)._resetUid(metadata["uid"])
        for name in metadata["paramMap"] | metadata["defaultParamMap"]:
            if not stage.hasParam(name):
                raise DtkError(f"{path} has the param {name}, which is too new; upgrade dtkspark")
        # A stage keeps the defaults that it was saved with. One that lacked this param took trees as given.
        if stage.hasParam("rawLabels"):
            metadata["defaultParamMap"].setdefault("rawLabels", True)
        DefaultParamsReader.getAndSetParams(stage, metadata)
        for name, checksum in stage._checksums().items():
            if checksum != metadata[_OUR_KEY]["checksums"].get(name):
                raise DtkError(
                    f"{value_of(stage, name)} has changed since {path} was saved with it as {name}, so the "
                    "results would differ; put the earlier file back, or fit the pipeline again"
                )
        return stage


def _entry(spark: SparkSession) -> Any:
    """What Spark's own reader and writer of metadata take."""
    return spark if spark_release() >= (4, 0) else spark.sparkContext


def model_location(spark: SparkSession, path: str) -> Location:
    """The model folder of the stage that Spark has saved at ``path``."""
    folder = _folder(spark, path)
    if is_connect(spark) and not (folder / "metadata").exists():
        raise DtkError(
            f"this machine cannot see {path}, where the Spark Connect server keeps the stage; "
            "use an absolute path on a shared mount, or an s3:// or gs:// URI"
        )
    return folder / "model"


def _folder(spark: SparkSession, path: str) -> Location:
    """Spark takes a bare path to be on its default file system, which need not be the local one."""
    if is_connect(spark):
        return locate(path)
    folder = HadoopLocation.of(spark, path)
    uri = folder.fs.makeQualified(folder.jvm_path).toUri()
    return locate(uri.getPath()) if uri.getScheme() == "file" else folder
