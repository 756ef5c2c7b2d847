"""Chromium through Playwright: what is seen on a page, and how it is acted on."""
