"""Fetches the queries and files that `[sources.NAME]` names into the warehouse."""
