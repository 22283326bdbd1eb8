"""Maps, and genetic against geographic distance."""
