"""The order of fitting, and what the fitting of every stage shares."""
