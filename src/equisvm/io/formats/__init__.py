"""One annotation format a file. `reading` and `writing` choose among them."""
