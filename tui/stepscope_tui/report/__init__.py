"""This package writes a report as tables, JSON, CSV or Markdown."""
