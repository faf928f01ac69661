"""Files and folders, whatever they hold: walking them, looking into ZIP files, and the limits on size."""
