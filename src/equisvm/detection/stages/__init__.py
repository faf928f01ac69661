"""The stages of detection, each with its fitting."""
