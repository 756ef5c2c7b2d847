"""Other tools' trajectory formats."""
