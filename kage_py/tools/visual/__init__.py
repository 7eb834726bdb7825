"""How two observations of a page differ in words and pixels, and how a report shows that. For `verify` and `diff`."""
