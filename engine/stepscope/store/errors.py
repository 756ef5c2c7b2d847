"""This module names SQLite's errors, for callers that must catch them without importing it."""

import sqlite3

StoreError = sqlite3.Error
"""Any failure to read or write."""

StoreUnavailable = sqlite3.OperationalError
"""A failure that the data did not cause, such as a full disk or a lock that is held too long."""
