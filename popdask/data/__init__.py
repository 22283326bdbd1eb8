"""From users' files to genotypes, a sample table and covariate designs."""
