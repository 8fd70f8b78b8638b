"""Runs notebooks in Holdfast and in ipykernel, and reports what Holdfast loses."""
