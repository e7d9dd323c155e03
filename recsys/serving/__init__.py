"""From scores to a home page. Start reading at `steps.py`."""
