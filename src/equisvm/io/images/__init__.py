"""Images of any size and kind, read by windows."""
