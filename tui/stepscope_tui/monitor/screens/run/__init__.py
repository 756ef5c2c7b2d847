"""The run screen in parts: its layout, and a class for each group of keys."""
