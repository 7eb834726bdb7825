"""Downloads the files that a page links to, without a mirror."""
