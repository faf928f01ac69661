"""The detector of one class, on arrays in memory. It knows nothing of files, tiles or maps."""
