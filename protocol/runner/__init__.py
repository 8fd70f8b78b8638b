"""The far side of the wire (docs/wire.md).

These modules are never installed. The build packs them into a program for stdin, and `loader`
compiles each when it is first imported, unless it came with bytecode. Compiling is half of a cold
start, so whatever a plain cell does not need is imported inside the function that needs it, and C
modules such as `_socket` stand in for their slow Python wrappers. The build strips annotations,
assertions and `typing` imports.
"""
