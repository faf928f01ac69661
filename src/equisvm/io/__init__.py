"""Users' files: images, annotations in and out, and map layers."""
