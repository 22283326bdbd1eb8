"""Each cluster's allele frequencies, and their priors."""
