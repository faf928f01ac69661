"""Comparing detections with labels."""
