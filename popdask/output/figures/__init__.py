"""Figures. `plots.PLOTS` lists the kinds."""
