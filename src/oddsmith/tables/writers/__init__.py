"""One module for each format that a scored table is written in."""
