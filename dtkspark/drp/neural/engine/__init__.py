"""The network in compiled code, with no PyTorch. ``training/network.py`` is the same one, for learning."""
