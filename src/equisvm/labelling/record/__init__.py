"""The one record of the work on a folder: its labels, settings, models, runs and audits."""
