"""The keyless model that runs on the CPU."""
