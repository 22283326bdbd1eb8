"""Where individuals came from, and what kind of cross they are."""
