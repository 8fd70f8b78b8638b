"""The main process of a machine that Holdfast made."""
