"""Picks the secrets that have to go to disk with a text."""
from __future__ import annotations

# Quoting changes a secret's punctuation, so only its letters and digits are compared.
PUNCTUATION = bytes(byte for byte in range(256) if not bytes([byte]).isalnum())
# Short enough that an escape or a cut inside a secret leaves one sample whole.
SAMPLE_BYTES = 6


def secrets_in(text: bytes, secrets: list[str]) -> list[str]:
    """Those that `text` may show. Only they go to disk with it, for a later host to mask."""
    letters = text.translate(None, PUNCTUATION)

    def may_show(line: str) -> bool:
        own = line.encode("ascii", "ignore").translate(None, PUNCTUATION)
        last = max(0, len(own) - SAMPLE_BYTES)
        return not line.isascii() or any(
            own[at:at + SAMPLE_BYTES] in letters for at in (0, last // 2, last))

    return [secret for secret in secrets if any(map(may_show, filter(None, secret.split("\n"))))]
