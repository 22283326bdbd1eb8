"""Checks that go back to the genotypes."""
