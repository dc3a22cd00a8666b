"""One module for each format of file, and one for frames in memory."""
