"""The plan of a run, the task that a worker runs, and the clusters that run them."""
