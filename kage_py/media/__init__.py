"""HLS and DASH: reading their manifests, and joining their segments into one file. Nothing here makes a request."""
