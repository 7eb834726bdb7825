"""The ways in which a response becomes a page, and the handler of the browser's requests."""
