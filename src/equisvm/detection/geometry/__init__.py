"""Poses, symmetries, scales and tiles. Nothing here is learned."""
