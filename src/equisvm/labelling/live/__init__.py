"""The model that learns between two clicks."""
