"""Formats and system calls that more than one of the processes needs."""
