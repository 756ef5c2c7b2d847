"""This package drives Chromium through Playwright: it reads what is on a page, and acts on it."""
