"""Settings of the databases and files that the job reads from and publishes to."""

from recsys.config.section import Section


class Connections(Section):
    """The sections of the settings that name other systems."""
