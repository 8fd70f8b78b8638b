"""Where an owner's checkpoint may be (docs/checkpoint-wire.md)."""
from __future__ import annotations

import os
from typing import TYPE_CHECKING

from . import origin

if TYPE_CHECKING:
    from .codec import Json

PREFIX = "holdfast-checkpoint-"


def folders(setting: Json) -> list[str]:
    """Best first. A home that is unknown gives none, and so does a malformed id."""
    name = setting["id"]
    if len(name) != 16 or name.strip("0123456789abcdefABCDEF"):
        return []
    given = setting.get("dir") or origin.checkpoints
    roots = [given] if given else [
        (origin.state_home or "~/.local/state") + "/holdfast/checkpoints", setting.get("beside")]
    roots = [origin.home + root[1:] if origin.home and (root + "/").startswith("~/")
             else os.path.expanduser(root) for root in roots if root]
    return [os.path.join(origin.start_directory, root, PREFIX + name) for root in roots
            if root[0] != "~"]
