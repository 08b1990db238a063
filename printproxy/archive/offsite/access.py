"""The store's settings on a machine that runs no proxy, such as head office's."""

import os
from pathlib import Path

from pydantic import ValidationError

from printproxy.settings.loading import DEFAULT_CONFIG, explain, read_values
from printproxy.settings.offsite import OffsiteKeys
from printproxy.system.errors import ConfigError


class _ReaderKeys(OffsiteKeys):
    def needs_site(self) -> bool:
        return False


def load_access(config: Path) -> OffsiteKeys:
    """The file needs only the OFFSITE_ keys, and the environment can stand in for it."""
    values = {} if config == DEFAULT_CONFIG and not config.exists() else read_values(config)
    given = {name: os.environ.get(name.upper()) for name in OffsiteKeys.model_fields}
    try:
        return _ReaderKeys.model_validate(values | {key: v for key, v in given.items() if v})
    except ValidationError as invalid:
        raise ConfigError("\n".join(map(explain, invalid.errors()))) from None
