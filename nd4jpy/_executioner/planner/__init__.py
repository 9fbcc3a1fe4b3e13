"""Sorts a descriptor's ops into stages and passes. It sees no array, queued op or kernel."""
