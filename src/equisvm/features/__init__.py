"""Features of images, and maps that stand in for kernels."""
