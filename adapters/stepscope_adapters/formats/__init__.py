"""This package reads and writes other tools' trajectory formats."""
