"""The SQLite file: an append-only event log, its projections, and blobs."""
