"""The operating system: proxies, temporary folders, threads and user namespaces."""
