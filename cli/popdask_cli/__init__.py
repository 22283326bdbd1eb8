"""The popdask commands. They parse flags and print; the library does the work."""
