"""Files without a mirror: `trawl` takes those that a page links to, and `open_url` one by its address."""
