"""This package deals with the operating system: proxies, servers, files, threads and user namespaces."""
