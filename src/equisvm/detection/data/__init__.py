"""From labelled images of any size and kind to the training set of one class."""
