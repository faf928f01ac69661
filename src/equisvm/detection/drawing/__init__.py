"""Pictures that show what was labelled, learned and found."""
