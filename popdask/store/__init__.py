"""The Zarr store: its schema, writing, reading and provenance."""
