"""The one route from input to output. It knows no Spark, no kernel and no model.

A ``Step`` turns records into rows, for the Python functions, the commands and the Spark ML stages alike.
A ``Job`` has an ``Executor`` run a step over files, and commits the result.
"""
