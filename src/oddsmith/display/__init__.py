"""All that people read: terminal text, pictures and the report. It only displays finished results."""
