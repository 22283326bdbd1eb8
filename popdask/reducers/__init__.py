"""From chains to conclusions: xarray in, xarray out."""
