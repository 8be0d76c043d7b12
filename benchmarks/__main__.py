"""python -m benchmarks [SUITE...]"""

import importlib

import click

from dtkspark import DtkError

SUITES = {
    "english": ("english", "run_quality"),
    "english-dev": ("english", "run_dev"),
    "english-speed": ("english", "run_speed"),
    "english-start": ("english", "run_start"),
    "english-job": ("english", "run_job_on_prose"),
    "parsing": ("parsing", "run_speed"),
    "parsing-jobs": ("parsing", "run_jobs"),
    "languages": ("languages", "run"),
    "documents": ("documents", "run"),
    "search": ("fragments", "run_search"),
    "compare": ("comparisons", "run_power"),
    "compare-null": ("comparisons", "run_null"),
    "templates": ("templates", "run"),
    "tregex": ("tregex", "run_agreement"),
    "tregex-speed": ("tregex", "run_speed"),
    "measures": ("measures", "run_true_trees"),
    "biber": ("measures", "run_pybiber"),
    "count": ("fragments", "run_speed"),
    "speed": ("speed", "run"),
    "formats": ("throughput", "run_formats"),
    "main-formats": ("throughput", "run_main_formats"),
    "english-cores": ("throughput", "run_english"),
    "job-start": ("throughput", "run_start"),
    "safety": ("throughput", "run_safety"),
    "groups": ("throughput", "run_groups"),
    "many-files": ("many_files", "run"),
    "raw-text": ("raw_text", "run"),
    "sentences": ("sentences", "run"),
    "tokens": ("sentences", "run_tokens"),
    "scale": ("scale", "run"),
    "quality": ("quality", "run"),
    "lexical": ("recipes", "run_lexical"),
    "neural": ("recipes", "run_neural"),
    "recipes": ("recipes", "run"),
    "components": ("quality", "run_components"),
    "fit": ("quality", "run_fit"),
    "kernels": ("kernels", "run"),
    "fidelity": ("fidelity", "run"),
    "explain": ("analysis", "run_explain"),
    "clusters": ("analysis", "run_clusters"),
    "cluster-quality": ("cluster_quality", "run"),
    "questions": ("questions", "run"),
    "questions-settings": ("questions", "choose"),
}


@click.command()
@click.argument("suites", nargs=-1, type=click.Choice(list(SUITES)))
def main(suites: tuple[str, ...]) -> None:
    """Run the named suites, or speed and raw-text. docs/benchmarks.md describes them."""
    for module, function in map(SUITES.__getitem__, suites or ("speed", "raw-text")):
        try:
            getattr(importlib.import_module(f"benchmarks.{module}"), function)()
        except DtkError as error:
            raise click.ClickException(str(error)) from None


main()
