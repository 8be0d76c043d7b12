"""The ``neural`` recipe. A network weighs each span as a phrase, and the spans are composed by weight.

``network``, ``learner`` and ``training`` import PyTorch, so import them late.
"""
