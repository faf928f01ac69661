"""What comes of the labels: models, runs, corrected counts, exports and audits."""
