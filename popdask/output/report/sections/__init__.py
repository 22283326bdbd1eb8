"""A section is a function that yields `blocks`. One that yields none is left out."""
