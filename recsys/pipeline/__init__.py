"""The batch job. Start reading at `job.py`, then `stage.py` and `stages/`."""
