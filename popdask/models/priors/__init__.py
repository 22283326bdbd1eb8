"""Priors on ancestry."""
