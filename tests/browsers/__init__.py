"""Copies as Firefox and WebKit show them. `make test-browsers` runs these; `make test` does not."""
