"""Figures, maps, the HTML report and exports."""
