"""How an individual's allele copies are shared among clusters."""
