"""Measures how much of a kernel a save and a restore keep."""
