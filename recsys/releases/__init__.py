"""Releases: how they are stored, audited, published and erased from."""
