"""Giving clusters the same labels within chains and between them."""
