"""The detector: learning it, keeping it, running it over images and judging it."""
