"""What each column means, and how it becomes features."""
