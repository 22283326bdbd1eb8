"""What runs any model: the pack, its chains, their starts and Metropolis steps."""
