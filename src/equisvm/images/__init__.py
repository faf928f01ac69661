"""Images as instruments save them.

`image.open_image` gives an `Image`: its series, each with its axes, channels and scale. `raster.open_raster`
gives the pixels of one of its planes, by windows.
"""
