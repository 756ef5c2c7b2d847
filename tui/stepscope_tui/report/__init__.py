"""A report as tables, JSON, CSV or Markdown."""
