"""This package is the store: a SQLite file with an append-only event log, its projections, and blobs."""
