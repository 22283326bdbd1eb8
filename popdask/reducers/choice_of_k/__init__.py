"""The criteria for the number of clusters."""
