"""Proposals between two clicks, from the model that is being trained."""
