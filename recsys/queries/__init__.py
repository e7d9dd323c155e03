"""Questions to the live release: look-ups in its tables, and answers from its models."""
