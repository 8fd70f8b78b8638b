"""A stream of output under flow control, as the supervisor's loop and the links see it."""
from __future__ import annotations

from typing import TYPE_CHECKING

from .loop import NEVER

if TYPE_CHECKING:
    from ..common.codec import Json
    from ..common.messages import Message
    from .peer import Peer

# The writer has to wait when the host has yet to confirm this much.
UNCONFIRMED_BYTES = 8 << 20


class Flow:
    """An operation, or the whole of one of a cell's texts. A text has no input and no outcome."""

    # When `pump` has to be called even if nothing happens.
    due = NEVER
    # How much input the worker has been given, or None before it has begun.
    taken: int | None = None
    # The `taken` of the latest reply on `files`.
    replied: int | None = None
    # The `operated` document, once it is known.
    outcome: Json | None = None

    def pump(self) -> None:
        """Called after each round of the supervisor's loop, before the links are served."""
        raise NotImplementedError

    def ready(self, offset: int) -> int:
        """How many bytes of the output can be read from there."""
        raise NotImplementedError

    def read(self, offset: int, size: int) -> list[bytes]:
        raise NotImplementedError

    def confirm(self, offset: int) -> None:
        """The host has the output up to there."""
        raise NotImplementedError

    def wants_input(self) -> bool:
        """Whether the worker has been given all the input so far, and more is to come."""
        return False

    def add_input(self, offset: int, pieces: list[bytes]) -> None:
        """The pieces are those of one frame."""

    def abandon(self) -> None:
        """Stops the work, and undoes what is half done."""

    def on_delivered(self) -> None:
        """A link has been sent the outcome."""

    def on_message(self, peer: Peer, message: Message) -> None:
        """A message from the worker."""
