"""Videos of stored attempts. Every frame is computed from the log, so no load can change the timing."""
