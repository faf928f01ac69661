"""The most that we take from a file. Each is checked before the memory is spent."""

DECODED_PIXELS = 500_000_000
"""Pixels decoded at once: a whole JPEG or PNG, one strip or tile of a TIFF, or one window."""

DECODED_BYTES = 2 << 30
"""The size of those pixels in memory."""

CHANNELS = 16
"""Bands that a detector uses. A file may hold more, for `--bands` to choose from."""

TIFF_PAGES = 100_000

ANNOTATION_BYTES = 1 << 30
"""One annotation file, or all that a ZIP file of ROIs unpacks to."""

SETTINGS_BYTES = 4 << 20
"""A YAML file. Its parser is far slower than the others."""

NESTING = 100
"""Levels of JSON, XML or YAML."""

COORDINATE = 1e9
"""The size of a coordinate, in pixels."""
