"""A round of distillation: the teacher labels text that a model finds hard, and the model learns from it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from dtkspark.caching import cached_property
from dtkspark.drp.model import Model
from dtkspark.drp.neural.predictor import NeuralPredictor
from dtkspark.drp.neural.vocabulary import Vocabulary
from dtkspark.drp.saving import open_model, save_model
from dtkspark.io.digests import digest
from dtkspark.io.location import locate
from pretraining.corpora import Treebanks
from pretraining.course import save_arrays
from pretraining.export import exported
from pretraining.raw import chosen_sentences
from pretraining.roberta import Roberta
from pretraining.student import DISTILLING, FINE_TUNING, grown_from, student_vocabulary, train_student
from pretraining.teacher import context_files, files_of, label, reader, teacher_vocabulary, train_teacher

_FINE_TUNING_SHARE = 0.0175
LabelFiles = Mapping[Path, Sequence[list[str]]]


class Round(NamedTuple):
    number: int
    """Counted from 0."""
    raw_words: int
    student_words: int


@dataclass(frozen=True)
class Distillation:
    """What all rounds share. Each step leaves a file in ``work``, and is not done again if that is there."""

    data: Path
    work: Path
    treebanks: Treebanks
    roberta: str
    teacher_epochs: int
    sizes: Mapping[str, int]

    def improved(self, start: Model, plan: Round) -> Model:
        (folder := self.work / f"round-{plan.number + 1}").mkdir(parents=True, exist_ok=True)
        name = digest([plan, self.teacher_epochs, self.sizes, start.training])[:8]
        if not (saved := folder / f"model-{name}").exists():
            save_model(self._student(start, plan, folder, name), locate(saved), overwrite=False)
        return open_model(str(saved))[0]

    def _student(self, start: Model, plan: Round, folder: Path, name: str) -> Model:
        assert isinstance(start.predictor, NeuralPredictor)
        parser, treebanks = start.predictor.parser, self.treebanks
        sentences = chosen_sentences(self.data, plan.raw_words, start, plan.number, folder)
        raw = files_of(sentences, folder, f"labels-{self.teacher_epochs}")
        self._label(raw, parser.vocabulary)
        vocabulary, sizes = parser.vocabulary, {**parser.sizes, **self.sizes}
        if not plan.number:  # later rounds keep the words that the student has learned
            vocabulary = student_vocabulary(treebanks, sentences, self._encoder, vocabulary)
        student = grown_from(parser, vocabulary, self._encoder.priors(vocabulary), sizes)
        steps = start.training["steps"] if plan.number else 0
        for kind, labels, n_words, stage in (
            ("student", raw, plan.student_words, DISTILLING),
            ("tuned", {}, round(plan.student_words * _FINE_TUNING_SHARE), FINE_TUNING),
        ):
            steps += train_student(student, treebanks, labels, n_words, stage, folder / f"{kind}-{name}.npz")
        return exported(student, sizes, treebanks, start, steps)

    def _label(self, raw: LabelFiles, labels: Vocabulary) -> None:
        """Write the files that are missing, for which the teacher must first be trained."""
        missing = {file: sentences for file, sentences in raw.items() if not file.exists()}
        if not missing:
            return
        for file, sentences in context_files(self.treebanks, self.work).items():
            if not file.exists():
                save_arrays(file, {"rows": self._encoder.in_context(sentences)})
                print(f"Wrote {file}", flush=True)
        vocabulary = teacher_vocabulary(self.treebanks, labels)
        teacher = train_teacher(self.treebanks, vocabulary, self.teacher_epochs, self.work)
        for file, sentences in missing.items():
            save_arrays(file, label(sentences, self._encoder.in_context(sentences), teacher, vocabulary))
            print(f"Wrote {file}", flush=True)

    @cached_property
    def _encoder(self) -> Roberta:
        return reader(self.treebanks, self.roberta)
