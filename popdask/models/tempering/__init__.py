"""The model evidence, by tempering. No other part of a model imports this package."""
