"""From bytes to rows of cells, and what a cell can be."""
