"""A run from start to end: plan, preflight, controls, runner and budget; also resume, fork and regrade."""
