"""The settings, and the file that holds them."""

from recsys.config.loading import Config, load_config, override, parse_assignments

__all__ = ["Config", "load_config", "override", "parse_assignments"]
