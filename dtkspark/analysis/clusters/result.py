"""The result of a cluster analysis, and its report."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from markupsafe import Markup
from numpy.typing import NDArray

from dtkspark.analysis.clusters.charts import Map, colour, draw_map, draw_trials
from dtkspark.analysis.clusters.kmeans import Floats, Trial
from dtkspark.analysis.explain import Explanation
from dtkspark.errors import DtkError
from dtkspark.io.folders.ownership import check_new_file
from dtkspark.io.location import PathLike, locate
from dtkspark.messages.plurals import counted
from dtkspark.reports.drawing import in_notebook
from dtkspark.reports.page import Page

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
    _rows: int
    _trials: list[Trial]
    _map: Map
    _settings: dict[str, Any]
    _has_fragments: bool
    labels: NDArray[np.int32] = field(init=False)

    def save_report(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the report as one HTML file, which needs nothing else."""
        check_new_file(file := locate(path), overwrite)
        file.parent.make_folder()
        file.write_bytes(self._page().to_bytes())

    def __repr__(self) -> str:
        lines = (f"\n{n:>3} {size:>9,}  {name}" for n, (size, name) in enumerate(self._sizes_and_names()))
        return self._title + "".join(lines)

    def _repr_html_(self) -> str:
        return in_notebook(self._page().body())

    @property
    def _title(self) -> str:
        return f"{len(self.sizes)} clusters of {self._rows:,} sentences"

    @property
    def _unassigned(self) -> int:
        return self._rows - int(self.sizes.sum())

    @property
    def _cohesions(self) -> list[float]:
        """A mean of unit rows is as long as their mean cosine with it."""
        return [round(float(length), 4) for length in np.linalg.norm(self.centroids, axis=1)]

    def _sizes_and_names(self) -> list[tuple[int, str]]:
        if len(self.names) != len(self.sizes):
            raise DtkError(f"there are {len(self.names)} names for {len(self.sizes)} clusters; give one each")
        return list(zip(self.sizes.tolist(), self.names, strict=True))

    def _json(self) -> dict[str, Any]:
        clusters = [
            {
                "cluster": number,
                "name": name,
                "size": size,
                "cohesion": self._cohesions[number],
                "fragments": self.fragments[number],
                "typical": self.typical[number],
            }
            for number, (size, name) in enumerate(self._sizes_and_names())
        ]
        counts = {"rows": self._rows, "unassigned": self._unassigned}
        trials = list(map(asdict, self._trials))
        return counts | {"settings": self._settings, "clusters": clusters, "trials": trials}

    def _page(self) -> Page:
        page = Page(self._title)
        self._add_overview(page)
        for number, (size, name) in enumerate(self._sizes_and_names()):
            page.heading(Markup("{}: {}").format(_SWATCH.format(colour(number), number), name))
            if self._has_fragments:
                page.add(self.fragments[number].__html__())
            page.table(
                [f"Typical of its {counted(size, 'sentence')}"], [[text] for text in self.typical[number]]
            )
        self._add_choice(page)
        return page

    def _add_overview(self, page: Page) -> None:
        caption = (
            f"{len(self._map.labels):,} sentences, in the plane where the clusters differ most. "
            "Clusters that overlap here may differ in other directions."
        )
        page.figure(draw_map(self._map), caption, raster=True)
        rows = [
            [
                _SWATCH.format(colour(number), number),
                name,
                f"{size:,}",
                f"{size / self._rows:.1%}",
                f"{mean:.2f}",
            ]
            for number, ((size, name), mean) in enumerate(
                zip(self._sizes_and_names(), self._cohesions, strict=True)
            )
        ]
        page.table(["Cluster", "Name", "Sentences", "Share", "Cohesion"], rows)
        notes = ["Cohesion is the mean cosine of a cluster's sentences with their centroid."]
        if self._has_fragments:
            notes.append(
                "A fragment's number is its mean weight in the cluster, less that in other sentences."
            )
        if self._unassigned:
            notes.append(f"Sentences with a zero vector are in no cluster: {self._unassigned:,}.")
        page.text(" ".join(notes))

    def _add_choice(self, page: Page) -> None:
        k = self._settings["k"]
        reason = "was given" if self._settings["k_was_given"] else "is where the mean cosine bends"
        page.heading("Choosing k")
        page.text(
            f"k = {k} {reason}. The mean cosine with the centre rises with k, and bends where more clusters "
            "stop paying. A silhouette near 1 means clusters that stand well apart. Near 0 they are regions "
            "of a continuum, and any k that reads well will do."
        )
        page.figure(draw_trials(self._trials, k), f"Each k, tried on {len(self._map.labels):,} sentences")
        rows = [
            [t.k, f"{t.mean_cosine:.3f}", f"{t.silhouette:.3f}" if t.k > 1 else "–"] for t in self._trials
        ]
        page.table(["k", "Mean cosine", "Silhouette"], rows)


def stored_forms(clusters: Clusters) -> tuple[dict[str, Any], bytes]:
    """The contents of ``clusters.json`` and of the report."""
    return clusters._json(), clusters._page().to_bytes()
