"""One presenter per task kind: its tabs, step pane, video panel and part of the site."""
