"""This package has one presenter per task kind, for its tabs, step pane, video panel and part of the site."""
