"""The learned rankers: the blend of list models, and friend suggestions."""
