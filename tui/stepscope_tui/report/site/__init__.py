"""This package writes a run as a static site, serves the site, and checks it once it is deployed."""
