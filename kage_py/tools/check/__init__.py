"""The broken links, assets and anchors of a live site."""
