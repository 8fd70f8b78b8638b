"""Where and when a kernel began. The command sets this before it forks, for the worker to read."""
from __future__ import annotations

from os import environ
from time import time

# Where the backend started the command, and the `cwd` that the kernel was then moved to.
start_directory = ""
first_cwd = ""
start_time = time()
incarnation = ""
# As every command has them, before `pass_env` or a cell could change them.
home = environ.get("HOME")
state_home = environ.get("XDG_STATE_HOME")
# Whether Holdfast made this machine.
made = "HOLDFAST_KEEPER" in environ
# Set by such a machine: a folder that outlives it.
checkpoints = environ.get("HOLDFAST_CHECKPOINTS")
# Set by such a machine too: a volume that it alone mounts, whatever the volume's mode says.
own_volume = environ.get("HOLDFAST_OWN_VOLUME")
# The names of the inherited variables that looked secret.
withheld: list[str] = []
# The names in `pass_env`, and all variables as the first cell finds them.
passed: list[str] = []
first_variables: dict[str, str] = {}
