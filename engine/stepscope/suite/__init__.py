"""This package defines the schema of suite files, and reads them."""
