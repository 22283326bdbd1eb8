"""Everything that is said in English about results."""
