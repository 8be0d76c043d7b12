"""The one route from input to vectors. It knows no engine, no kernel and no model.

``steps`` turns records into vectors, for the Python API, the jobs and the Spark ML stages alike.
``reading``, ``task`` and ``job`` run those steps over files, and commit the result.
"""
