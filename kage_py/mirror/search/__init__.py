"""The search page of a mirror, its index, and the list of contents."""
