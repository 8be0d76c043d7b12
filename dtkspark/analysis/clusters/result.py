"""The result of a cluster analysis, and its report."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from itertools import count
from typing import Any

import numpy as np
from markupsafe import Markup
from numpy.typing import NDArray

from dtkspark.analysis.clusters.charts import colour, draw_map, draw_trials
from dtkspark.analysis.clusters.kmeans import Floats, Labels, Trial
from dtkspark.analysis.explain import Explanation
from dtkspark.errors import DtkError
from dtkspark.io.folders.ownership import check_new_file
from dtkspark.io.location import PathLike, locate
from dtkspark.messages.plurals import counted
from dtkspark.reports.drawing import in_notebook
from dtkspark.reports.page import Page

_KEYS = ("cluster", "name", "size", "cohesion", "fragments", "typical")
_SWATCH = Markup('<span style="white-space:nowrap"><span style="color:{}">●</span> {}</span>')


@dataclass(eq=False, repr=False)
class Clusters:
    """A notebook shows its report. Each list has an entry for each cluster.

    Attributes:
        names: at first, the fragment that most sets each cluster apart. Change them at will.
        sizes: the number of rows.
        centroids: the mean of the rows, each taken at length 1.
        fragments: those that the cluster has more of than the other rows, as ``explain`` gives them.
        typical: the texts nearest to the centre.
        labels: each row's cluster, or -1 for a zero vector.
    """

    names: list[str]
    sizes: NDArray[np.int64]
    centroids: Floats
    fragments: list[Explanation]
    typical: list[list[str]]
    rows: int
    trials: list[Trial]
    """Each k that was tried."""
    plane: tuple[Floats, Labels]
    """The map: two coordinates and a cluster for each of a few thousand rows."""
    settings: dict[str, Any]
    has_fragments: bool
    labels: NDArray[np.int32] = field(init=False)

    def save_report(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the report as one HTML file, which needs nothing else."""
        check_new_file(file := locate(path), overwrite)
        file.parent.make_folder()
        file.write_bytes(self.page().to_bytes())

    def __repr__(self) -> str:
        lines = (f"\n{each['cluster']:>3} {each['size']:>9,}  {each['name']}" for each in self._described())
        return self._title + "".join(lines)

    def _repr_html_(self) -> str:
        return in_notebook(self.page().body())

    @property
    def _title(self) -> str:
        return f"{len(self.sizes)} clusters of {self.rows:,} sentences"

    @property
    def _unassigned(self) -> int:
        return self.rows - int(self.sizes.sum())

    def _described(self) -> list[dict[str, Any]]:
        """Each cluster, as ``clusters.json`` has it."""
        if len(self.names) != len(self.sizes):
            raise DtkError(f"there are {len(self.names)} names for {len(self.sizes)} clusters; give one each")
        # A mean of unit rows is as long as their mean cosine with it.
        cohesions = [round(float(length), 4) for length in np.linalg.norm(self.centroids, axis=1)]
        rows = zip(count(), self.names, self.sizes.tolist(), cohesions, self.fragments, self.typical)
        return [dict(zip(_KEYS, row, strict=True)) for row in rows]

    def summary(self) -> dict[str, Any]:
        """The contents of ``clusters.json``."""
        about = {"rows": self.rows, "unassigned": self._unassigned, "settings": self.settings}
        return about | {"clusters": self._described(), "trials": list(map(asdict, self.trials))}

    def page(self) -> Page:
        page = Page(self._title)
        self._add_overview(page)
        for each in self._described():
            page.heading(Markup("{}: {}").format(_swatch(each["cluster"]), each["name"]))
            if self.has_fragments:
                page.add(each["fragments"].__html__())
            page.table([f"Typical of its {counted(each['size'], 'sentence')}"], zip(each["typical"]))
        self._add_choice(page)
        return page

    def _add_overview(self, page: Page) -> None:
        caption = (
            f"{len(self.plane[0]):,} sentences, in the plane where the clusters differ most. "
            "Clusters that overlap here may differ in other directions."
        )
        page.figure(draw_map(*self.plane), caption, raster=True)
        rows = [
            [_swatch(number), name, f"{size:,}", f"{size / self.rows:.1%}", f"{cohesion:.2f}"]
            for number, name, size, cohesion, *_ in map(dict.values, self._described())
        ]
        page.table(["Cluster", "Name", "Sentences", "Share", "Cohesion"], rows)
        notes = ["Cohesion is the mean cosine of a cluster's sentences with their centroid."]
        if self.has_fragments:
            notes.append(
                "A fragment's number is its mean weight in the cluster, less that in other sentences."
            )
        if self._unassigned:
            notes.append(f"Sentences with a zero vector are in no cluster: {self._unassigned:,}.")
        page.text(" ".join(notes))

    def _add_choice(self, page: Page) -> None:
        k = self.settings["k"]
        reason = "was given" if self.settings["k_was_given"] else "is where the mean cosine bends"
        page.heading("Choosing k")
        page.text(
            f"k = {k} {reason}. The mean cosine with the centre rises with k, and bends where more clusters "
            "stop paying. A silhouette near 1 means clusters that stand well apart. Near 0 they are regions "
            "of a continuum, and any k that reads well will do."
        )
        page.figure(draw_trials(self.trials, k), f"Each k, tried on {len(self.plane[0]):,} sentences")
        rows = [[t.k, f"{t.mean_cosine:.3f}", f"{t.silhouette:.3f}" if t.k > 1 else "–"] for t in self.trials]
        page.table(["k", "Mean cosine", "Silhouette"], rows)


def _swatch(cluster: int) -> Markup:
    return _SWATCH.format(colour(cluster), cluster)
