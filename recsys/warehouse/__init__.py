"""The warehouse: its schema, the snapshot that a run pulls, the rules and the run history."""
