"""The server, and what it tells the page."""
