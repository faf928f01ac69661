"""The second route: a map of centres, for objects that have no fixed outline."""
