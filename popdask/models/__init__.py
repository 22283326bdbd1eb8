"""The parts of a model, each with its kernels and state, and the pack that composes them."""
