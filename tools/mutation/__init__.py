"""Puts bugs into a scratch copy of the source, to see whether the tests notice."""
