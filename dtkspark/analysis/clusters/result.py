"""The result of a cluster analysis, and its report."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup
from numpy.typing import NDArray

from dtkspark.analysis.clusters.charts import colour, draw_map, draw_trials
from dtkspark.analysis.clusters.embedding import Centres
from dtkspark.analysis.clusters.kmeans import Floats, Labels, Trial
from dtkspark.analysis.clusters.make_up import MEAN
from dtkspark.analysis.clusters.naming import Feature
from dtkspark.analysis.explain import Explanation
from dtkspark.analysis.vector_space import VectorSpace
from dtkspark.errors import DtkError
from dtkspark.io.location import PathLike
from dtkspark.messages.plurals import counted
from dtkspark.reports.drawing import in_notebook
from dtkspark.reports.page import Page

SENTENCE, DOCUMENT = "sentence", "document"
_VALUES_SHOWN = 4
_TITLE = Markup('<span style="color:{}">●</span> {}: {}')


class Earlier(NamedTuple):
    """Clusters to which new rows are assigned."""

    centres: Centres
    names: list[str]
    unit: str
    space: str | None
    """The fingerprint of their vectors, if it is known."""
    source: str


@dataclass(eq=False, repr=False)
class Clusters:
    """A notebook shows its report. Each list has an entry for each cluster.

    Attributes:
        names: at first, what most sets each cluster apart, in words. Change them at will.
        sizes: the number of rows.
        centroids: the mean of the rows, each taken at length 1.
        fragments: those that the cluster has more of than the other rows, as ``explain`` gives them.
        features: from counts, the named constructions that it has most more and fewer of, with their rates.
        typical: the texts nearest to the centre.
        make_up: for each kept column, how many rows have each value, or the mean of a quantity.
        words: the mean length of a row.
        labels: each row's cluster, or -1 for an empty row.
    """

    names: list[str]
    sizes: NDArray[np.int64]
    centroids: Floats
    fragments: list[Explanation]
    features: list[list[Feature]]
    typical: list[list[str]]
    make_up: list[dict[str, dict[str, Any]]]
    words: NDArray[np.float64]
    rows: int
    unit: str
    """Whether a row is a sentence or a document."""
    trials: list[Trial]
    """Each k that was tried."""
    plane: tuple[Floats, Labels]
    """The map: two coordinates and a cluster for each of a few thousand rows."""
    settings: dict[str, Any]
    cautions: list[str]
    has_fragments: bool
    centres: Centres
    labels: NDArray[np.int32] = field(init=False)
    space: VectorSpace | None = field(init=False, default=None)

    def save_report(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the report as one HTML file, which needs nothing else."""
        self.page().save(path, overwrite)

    def __repr__(self) -> str:
        lines = (f"\n{each['cluster']:>3} {each['size']:>9,}  {each['name']}" for each in self._described())
        return self._title + "".join(lines)

    def _repr_html_(self) -> str:
        return in_notebook(self.page().body())

    @property
    def _title(self) -> str:
        return f"{len(self.sizes)} clusters of {counted(self.rows, self.unit)}"

    @property
    def _unassigned(self) -> int:
        return self.rows - int(self.sizes.sum())

    def _described(self) -> list[dict[str, Any]]:
        """Each cluster, as ``clusters.json`` has it."""
        if len(self.names) != len(self.sizes):
            raise DtkError(f"there are {len(self.names)} names for {len(self.sizes)} clusters; give one each")
        return [
            {
                "cluster": number,
                "name": name,
                "size": int(self.sizes[number]),
                # A mean of unit rows is as long as their mean cosine with it.
                "cohesion": round(float(np.linalg.norm(self.centroids[number])), 4),
                "fragments": self.fragments[number],
                "typical": self.typical[number],
                "features": [each._asdict() for each in self.features[number]],
                "make_up": self.make_up[number],
                "words": round(float(self.words[number]), 2),
            }
            for number, name in enumerate(self.names)
        ]

    def summary(self) -> dict[str, Any]:
        """The contents of ``clusters.json``."""
        about = {"rows": self.rows, "unit": self.unit, "unassigned": self._unassigned}
        about |= {"settings": self.settings, "cautions": self.cautions}
        return about | {"clusters": self._described(), "trials": list(map(asdict, self.trials))}

    def page(self) -> Page:
        page = Page(self._title)
        page.cautions(self.cautions)
        self._add_overview(page)
        for each in self._described():
            if each["size"]:
                self._add_cluster(page, each)
        if self.trials:
            self._add_choice(page)
        return page

    def _add_overview(self, page: Page) -> None:
        caption = (
            f"{counted(len(self.plane[0]), self.unit)}, in the plane where the clusters differ most. "
            "Clusters that overlap here may differ in other directions."
        )
        page.figure(draw_map(*self.plane), caption, raster=True)
        rows = [
            [
                _titled(each),
                f"{each['size']:,}",
                f"{each['size'] / self.rows:.1%}",
                f"{each['words']:,.0f}" if each["words"] else "–",
                f"{each['cohesion']:.2f}",
            ]
            for each in self._described()
        ]
        header = ["Cluster", f"{self.unit.capitalize()}s", "Share", "Mean words", "Cohesion"]
        page.table(header, rows, stacks=True)
        page.text(" ".join(self._notes()))

    def _notes(self) -> Iterator[str]:
        settings, rows = self.settings, f"{self.unit}s"
        yield f"Cohesion is the mean cosine of a cluster's {rows} with their centroid."
        if self.has_fragments:
            yield f"A fragment's number is its mean weight in the cluster, less that in other {rows}."
        if settings["controls_length"]:
            yield "What a sentence's length leads one to expect was taken out before clustering."
        if "using" in settings:
            yield f"The centres and names are those of {settings['using']}. All else describes these {rows}."
        elif min(settings["glance"], settings["sample"]) < self.rows:
            yield (
                f"The space and k were chosen on {settings['glance']:,} {rows}, and the centres were "
                f"fitted on about {settings['sample']:,}. All were then assigned and described."
            )
        if self._unassigned:
            yield f"Empty {rows}, and zero vectors, are in no cluster: {self._unassigned:,}."

    def _add_cluster(self, page: Page, cluster: dict[str, Any]) -> None:
        page.heading(_titled(cluster))
        for column, values in cluster["make_up"].items():
            page.add(
                Markup("<p><strong>{}</strong>: {}</p>").format(column, _made_of(values, cluster["size"]))
            )
        rows = [
            [
                f"{'↑' if each['rate'] > each['rate_elsewhere'] else '↓'} {each['name']}",
                f"{each['rate']:,.1f}",
                f"{each['rate_elsewhere']:,.1f}",
            ]
            for each in cluster["features"]
        ]
        if rows:
            page.table(["Per 1,000 words", "Here", "Elsewhere"], rows)
        if self.has_fragments:
            page.add(cluster["fragments"].__html__())
        page.table([f"Typical of its {counted(cluster['size'], self.unit)}"], zip(cluster["typical"]))

    def _add_choice(self, page: Page) -> None:
        k = self.settings["k"]
        reason = "was given" if self.settings["k_was_given"] else "is where the mean cosine bends"
        page.heading("Choosing k")
        page.text(
            f"k = {k} {reason}. The mean cosine with the centre rises with k, and bends where more clusters "
            "stop paying. A silhouette near 1 means clusters that stand well apart. Near 0 they are regions "
            "of a continuum, and any k that reads well will do."
        )
        page.figure(draw_trials(self.trials, k), f"Each k, tried on {counted(len(self.plane[0]), self.unit)}")
        rows = [[t.k, f"{t.mean_cosine:.3f}", f"{t.silhouette:.3f}" if t.k > 1 else "–"] for t in self.trials]
        page.table(["k", "Mean cosine", "Silhouette"], rows)


def _titled(cluster: dict[str, Any]) -> Markup:
    return _TITLE.format(colour(cluster["cluster"]), cluster["cluster"], cluster["name"])


def _made_of(values: dict[str, Any], size: int) -> str:
    if isinstance(values.get(MEAN), float):
        return f"{values[MEAN]:,.4g} on average"
    shares = [
        f"{value or '(empty)'} ({rows / size:.0%})" for value, rows in list(values.items())[:_VALUES_SHOWN]
    ]
    more = len(values) - _VALUES_SHOWN
    return ", ".join(shares) + (f", and {counted(more, 'other value')}" if more > 0 else "")
