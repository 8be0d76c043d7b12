"""What a set of vectors means: the way from a query to a vector, and from a vector back to the full space."""

from __future__ import annotations

import os
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtkspark.analysis.fragments import spell
from dtkspark.analysis.queries import Query, check_not_a_path, is_single, read_query
from dtkspark.drp.estimator import DRP, drp_of
from dtkspark.drp.saving import open_model
from dtkspark.encoders.base import Encoder, Kernel
from dtkspark.encoders.kernels.sentence import SentenceEncoder
from dtkspark.encoders.registry import make_encoder
from dtkspark.errors import DtkError, DtkWarning, RecordError, Setting
from dtkspark.io.folders.vector_folder import VectorFolder
from dtkspark.io.location import PathLike
from dtkspark.io.readers.formats.tagged import sentence_parser
from dtkspark.messages.checks import check_whole
from dtkspark.pretrained import FIRST, SHIPPED
from dtkspark.syntax.items import convert_all
from dtkspark.syntax.tags import STANDARD, Labels
from dtkspark.syntax.tree import WORD, Tree

ModelLike = DRP | Encoder[Any] | PathLike
_NOT_THE_ENCODERS = ("recipe", "components", "raw_labels", "pooled")


@dataclass(frozen=True, eq=False)
class VectorSpace:
    encoder: Encoder[Any]
    drp: DRP | None = None
    basis: NDArray[np.float32] | None = None
    """(dim, K), if the vectors were reduced."""
    raw_labels: bool = False
    basis_name: str | None = None

    @classmethod
    def of(
        cls, model: ModelLike | None, components: int | None = None, raw_labels: bool | None = None
    ) -> VectorSpace:
        if model is None or isinstance(model, str | os.PathLike):
            model = drp_of(open_model(model)[0])
        if isinstance(model, Encoder):
            if components is not None:
                raise DtkError("reduced vectors need the DRP that made them, not an encoder")
            return cls(model.fit(), raw_labels=raw_labels is not False)  # an encoder takes trees as given
        if not isinstance(model, DRP):
            raise DtkError(f"model must be a DRP, its folder or an encoder, not {type(model).__name__}")
        fitted = model.model_
        raw_labels = bool(fitted.training.get("raw_labels") if raw_labels is None else raw_labels)
        if components is None:
            return cls(model.tree_encoder_, model, None, raw_labels)
        check_whole("components", components, 1, fitted.components.shape[1])
        atlas = fitted.atlas.first(components)
        return cls(model.tree_encoder_, model, atlas.components, raw_labels, atlas.basis_name)

    @classmethod
    def of_folder(cls, folder: VectorFolder, model: ModelLike | None) -> VectorSpace:
        """Without a model, it is the shipped one that made the folder, or else the encoder alone."""
        if not (settings := folder.manifest["settings"]):
            raise DtkError(
                f"{folder.location} holds centroids of counts; the report beside it describes them"
            )
        components, raw_labels = settings.get("components"), settings.get("raw_labels")
        own = {name: value for name, value in settings.items() if name not in _NOT_THE_ENCODERS}
        # The first release left the model out of the manifest of centroids.
        maker = folder.manifest.get("model", {}).get(
            "name", FIRST if settings.get("recipe") == "neural" else None
        )
        if maker in SHIPPED and model in (None, maker):
            model = DRP.pretrained(maker, **{name: value for name, value in own.items() if name != "encoder"})
        if model is None:
            if components is not None:
                message = f"{folder.location} holds reduced vectors; name the {{setting}} that made them"
                raise DtkError(message, Setting("model"))
            with suppress(DtkError, OSError):
                space = cls.of(make_encoder(**own), None, raw_labels)
                if space.fingerprint == folder.manifest["space"]:
                    return space
            raise DtkError(
                f"the {own.get('encoder')} encoder of {folder.location} cannot be made from its settings "
                "alone; search by --row, or in Python pass the encoder as model"
            )
        space = cls.of(model, None, raw_labels)
        if space.drp and components is not None and components <= space.drp.model_.components.shape[1]:
            space = cls.of(space.drp, components, raw_labels)
        if space.fingerprint != folder.manifest["space"]:
            ours = space.kernel.settings()
            changed = [
                f"{n} {settings[n]}, not {ours[n]}" for n in ours if settings.get(n, ours[n]) != ours[n]
            ]
            cause = "; ".join(changed) or "the components of another model"
            raise DtkError(
                f"{folder.location} and the model are of different spaces, which cannot be compared: the "
                f"folder has {cause}. Name the model that made it."
            )
        return space

    @classmethod
    def of_folder_if_known(cls, folder: VectorFolder, model: ModelLike | None) -> VectorSpace | None:
        """For work that can do without a space. A model that is given must still be the right one."""
        try:
            return cls.of_folder(folder, model)
        except DtkError:
            if model is not None:
                raise
            return None

    @property
    def kernel(self) -> Kernel[Any]:
        return Kernel(self.encoder)

    @property
    def fingerprint(self) -> str:
        """As ``apply`` and ``encode`` record it."""
        return self.kernel.fingerprint(self.basis_name)

    @property
    def width(self) -> int:
        return self.kernel.width if self.basis is None else int(self.basis.shape[1])

    @property
    def components(self) -> int | None:
        """The width, if the vectors were reduced."""
        return None if self.basis is None else self.width

    def read(self, items: Any) -> list[Query]:
        check_not_a_path(items)
        return convert_all([items] if is_single(items) else items, self._read)

    def encode(self, queries: Sequence[Query]) -> NDArray[np.float64]:
        """Sentences go through the DRP. Trees and fragments get their true vectors."""
        vectors = np.zeros((len(queries), self.kernel.width))
        if rows := [row for row, query in enumerate(queries) if query.kind == "sentence"]:
            vectors[rows] = (self.drp or self.encoder).transform([queries[row].value for row in rows])
        if rows := [row for row, query in enumerate(queries) if query.kind != "sentence"]:
            structures = [self.kernel.convert(queries[row].value) for row in rows]
            vectors[rows] = self.kernel.encode(structures).as_float64()
        if not np.isfinite(vectors).all():
            raise DtkError("a query's vector is too large for float64; give a smaller tree")
        return vectors if self.basis is None else vectors @ self.basis

    def _read(self, item: Any) -> Query:
        if "text" in self.kernel.reads and isinstance(item, str):
            return Query("sentence", item)
        query = read_query(
            item, self._labels, self.raw_labels, bool(self.drp) or self.kernel.reads != ("tree",)
        )
        if query.kind == "fragment":
            self._check_fragment(query.value)
        elif query.kind == "sentence" and not self.drp:
            if self.kernel.reads == ("tree",):
                raise RecordError(
                    "a sentence needs a model to predict its tree; name a {setting}, or give a tree",
                    Setting("model"),
                )
            if isinstance(self.encoder, SentenceEncoder) and isinstance(item, str):
                return Query("sentence", sentence_parser("/")(item))
        return query

    @property
    def _labels(self) -> Labels:
        return self.drp.model_.labels if self.drp else STANDARD

    def _check_fragment(self, fragment: Tree) -> None:
        if self.kernel.reads != ("tree",):
            raise RecordError(f"{self.kernel.name} vectors hold no tree fragments; give a sentence")
        labels = {label for label, n in zip(fragment.labels, fragment.arities, strict=True) if n != WORD}
        model = self.drp.model_ if self.drp else None
        known = model.inventory.node_labels() if model else set()
        if model and known and (unknown := sorted(labels.difference(known, model.tags))):
            message = f"the model knows no label {', '.join(unknown)}; check {spell(fragment)}"
            if "..." in unknown:
                message = (
                    f"only search takes ... for other children; write out each child of {spell(fragment)}"
                )
            warnings.warn(message, DtkWarning, stacklevel=2)
        if WORD in fragment.arities and not getattr(self.encoder, "lexical", True):
            message = f"these vectors hold no words, so those of {spell(fragment)} are ignored"
            warnings.warn(message, DtkWarning, stacklevel=2)
