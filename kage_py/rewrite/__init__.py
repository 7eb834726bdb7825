"""Pure transformations of HTML, CSS and SVG: no network, no store, no browser.

`references`, `html`, `css` and `xml` know where URLs sit in a document. `discover` uses those walkers to list what a
page links to and loads, and `localise` uses the same ones to point it at the mirror's files, so the two cannot
disagree.
"""
