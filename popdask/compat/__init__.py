"""STRUCTURE's parameter files, result files and command line."""
