"""What covariates predict."""
