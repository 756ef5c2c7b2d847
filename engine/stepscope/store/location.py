"""This module says where the store is when the user names none."""

import os
from pathlib import Path

DEFAULT_NAME = "stepscope.db"


def default_path() -> Path:
    return Path(os.environ.get("STEPSCOPE_DB") or DEFAULT_NAME)
