"""The simulation designs of both papers, and their scores."""
