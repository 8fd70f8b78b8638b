"""The process that runs cells, and the tools module that they import."""
