"""From labelled images of any size and kind to a model."""
