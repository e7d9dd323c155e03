"""Running unattended: the scheduler, status and monitoring."""
