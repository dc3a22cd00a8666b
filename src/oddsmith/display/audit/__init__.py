"""An audit in words: its sentences, the summary that a terminal shows, its JSON and its page."""
