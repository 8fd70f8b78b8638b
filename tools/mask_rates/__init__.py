"""Measures masking both ways: changes to ordinary text, and made-up secrets caught."""
