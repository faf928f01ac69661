"""Which image each label belongs to, and which images the user asked for."""
