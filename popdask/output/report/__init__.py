"""The report: one HTML file that needs no network. `page.SECTIONS` lists its parts."""
