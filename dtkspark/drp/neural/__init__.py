"""The ``neural`` recipe. A network weighs tags and phrases, and a chart of the likely trees is composed.

Only ``training/`` imports PyTorch, so import that late.
"""
