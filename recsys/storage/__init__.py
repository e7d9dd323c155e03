"""Files and SQL. Text ids become matrix positions here; no maths does."""
