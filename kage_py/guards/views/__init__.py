"""Tells content from views of it: sort orders, filters, return addresses, histories.

A visited page is judged by what it shows, in its turn. A link with a query is held back until the plain pages are done.
It is then looked at if a page of content has it, or if it has a value that was never tried. Only links that put tried
values together are sampled, and left out if the samples show nothing new.

Call all of it only in frontier order, and inside a transaction.
"""
