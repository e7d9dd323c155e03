"""The batch job and what operates it. Start reading at `job.py` and `stages.py`."""
