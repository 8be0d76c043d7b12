"""Training the network. Everything here imports PyTorch, so import it late."""
