"""How ancestry and allele frequencies give an individual's data."""
