# Each target sets up what it needs. PYTHON=... picks the interpreter for a new .venv.
.PHONY: help english demo fuzz quick test test-cluster test-lowest test-spark35 test-stores test-tregex lint benchmark clean distclean
.NOTPARALLEL:

help:
	@echo "make demo        turn a story into vectors, and fit a small model"
	@echo "make quick       run the tests that need neither Spark nor long training"
	@echo "make test        run the tests (ARGS=... goes to pytest)"
	@echo "make test-lowest run them on the lowest declared version of each dependency"
	@echo "make test-spark35 run the tests of the jobs and of Spark ML on Spark 3.5"
	@echo "make test-stores run the tests of the object stores, on emulators that it starts"
	@echo "make test-cluster run those, and the tests that need HDFS and YARN"
	@echo "make test-tregex compare 2,000 random Tregex patterns with CoreNLP, which Maven fetches"
	@echo "make fuzz        feed a million mutated inputs to the readers and the query languages"
	@echo "make lint        run ruff, mypy and the check of the layers"
	@echo "make benchmark   run the benchmarks (ARGS=... goes to them)"
	@echo "make english     rebuild the English model (ARGS=\"DATA WORK\")"
	@echo "make clean       remove caches and build products"
	@echo "make distclean   also remove .venv and .jdk"

demo: .venv/.base
	@scripts/with-java.sh .venv/bin/dtkspark demo $(ARGS)

quick: .venv/.dev
	@.venv/bin/pytest -n 2 --dist loadgroup -m "not slow" $(ARGS)

test: .venv/.dev
	@scripts/with-java.sh .venv/bin/pytest -n 2 --dist loadgroup $(ARGS)

test-stores: .venv/.dev
	@scripts/with-java.sh .venv/bin/pytest tests/cluster/test_stores*.py $(ARGS)

test-cluster: .venv/.dev build/hadoop/.jars $(if $(ARGS),,test-stores)
	@scripts/with-java.sh .venv/bin/python scripts/hadoop/cluster.py build/hadoop/jars pytest tests/cluster/hadoop $(ARGS)

build/hadoop/.jars: scripts/hadoop/pom.xml | .venv/.dev
	@scripts/with-java.sh scripts/hadoop/jars.sh build/hadoop/jars
	@touch $@

test-tregex: .venv/.dev build/corenlp/.jar
	@scripts/with-java.sh .venv/bin/python -m benchmarks tregex $(ARGS)

build/corenlp/.jar: | .venv/.dev
	@command -v mvn >/dev/null || { echo "This needs Maven, to fetch CoreNLP. Install the package maven." >&2; exit 1; }
	@scripts/with-java.sh mvn --batch-mode --quiet dependency:copy -Dartifact=edu.stanford.nlp:stanford-corenlp:4.5.10 -DoutputDirectory="$(CURDIR)/build/corenlp"
	@touch $@

EXTRAS = connect,neural,notebooks
test-lowest: .venv/.base
	@test -d .venv-lowest || .venv/bin/python -m venv .venv-lowest
	@.venv/bin/python scripts/lowest_versions.py > .venv-lowest/constraints.txt
	.venv-lowest/bin/python -m pip install --quiet --no-compile --constraint .venv-lowest/constraints.txt --editable ".[test,$(EXTRAS)]"
	@scripts/with-java.sh env PATH="$(CURDIR)/.venv-lowest/bin:$$PATH" pytest $(ARGS)

ON_SPARK = tests/spark tests/ml tests/analysis/test_cluster_job.py tests/pipeline/test_routes.py tests/test_released_formats.py
test-spark35: .venv/.dev
	@test -d build/spark35 || .venv/bin/python -m pip install --quiet --no-deps --target build/spark35 "pyspark==3.5.*"
	@PYTHONPATH="$(CURDIR)/build/spark35" scripts/with-java.sh .venv/bin/pytest -n 2 --dist loadgroup $(or $(ARGS),$(ON_SPARK))

fuzz: .venv/.dev
	@.venv/bin/python -m tests.fuzzing.fuzzer $(ARGS)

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
