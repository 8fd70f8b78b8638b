"""Makes the wheel, with nothing but Python's standard library."""


class WheelError(Exception):
    """Says why no wheel can be made here."""
