# Each target sets up what it needs. PYTHON=... picks the interpreter for a new .venv.
.PHONY: help english demo quick test test-lowest lint benchmark clean distclean
.NOTPARALLEL:

help:
	@echo "make demo        turn a story into vectors, and fit a small model"
	@echo "make quick       run the tests that need neither Spark nor long training"
	@echo "make test        run the tests (ARGS=... goes to pytest)"
	@echo "make test-lowest run them on the lowest declared version of each dependency"
	@echo "make lint        run ruff, mypy and the check of the layers"
	@echo "make benchmark   run the benchmarks (ARGS=... goes to them)"
	@echo "make english     rebuild the English model (ARGS=\"DATA CORPORA WORK\")"
	@echo "make clean       remove caches and build products"
	@echo "make distclean   also remove .venv and .jdk"

demo: .venv/.base
	@scripts/with-java.sh .venv/bin/dtkspark demo $(ARGS)

quick: .venv/.dev
	@.venv/bin/pytest -n 2 --dist loadgroup -m "not slow" $(ARGS)

test: .venv/.dev
	@scripts/with-java.sh .venv/bin/pytest -n 2 --dist loadgroup $(ARGS)

EXTRAS = connect,neural,notebooks
test-lowest: .venv/.base
	@test -d .venv-lowest || .venv/bin/python -m venv .venv-lowest
	@.venv/bin/python scripts/lowest_versions.py > .venv-lowest/constraints.txt
	.venv-lowest/bin/python -m pip install --quiet --no-compile --constraint .venv-lowest/constraints.txt --editable ".[test,$(EXTRAS)]"
	@scripts/with-java.sh env PATH="$(CURDIR)/.venv-lowest/bin:$$PATH" pytest $(ARGS)

lint: .venv/.dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports --no-cache

benchmark: .venv/.dev
	@scripts/with-java.sh .venv/bin/python -m benchmarks $(ARGS)

english: .venv/.base
	@scripts/install.sh ".[pretraining]"
	.venv/bin/python -m pretraining $(ARGS)

.venv/.base: pyproject.toml
	@scripts/install.sh .
	@touch $@

.venv/.dev: pyproject.toml
	@scripts/install.sh ".[dev]"
	@touch $@ .venv/.base

clean:
	rm -rf build dist .hypothesis .mypy_cache .pytest_cache .ruff_cache spark-warehouse
	find . \( -name '.venv*' -o -name .jdk -o -name .git \) -prune -o -name __pycache__ -prune -exec rm -rf {} +

distclean: clean
	rm -rf .venv .venv-lowest .jdk dtkspark.egg-info
