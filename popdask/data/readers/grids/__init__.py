"""Tables whose layout must be found from their headings and cells."""
