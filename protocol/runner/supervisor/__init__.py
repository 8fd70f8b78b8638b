"""The process that owns a kernel: its directory, its cells' logs, its timers and its end."""
