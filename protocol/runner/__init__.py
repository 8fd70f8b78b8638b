"""The far side of the wire (docs/wire.md), in a folder for each process.

Imports point one way: `command` may use `supervisor`, which may use `worker`, and all may use
`common`. That is the order in which the processes fork each other.

These modules are never installed. The build makes a program for stdin of the core, and packs of
the modules that only cells need (tools/cmake/embed_runner.py lists them). `loader` compiles each
when it is first imported, unless it came with bytecode. Compiling is half of a cold start, so
whatever a plain cell does not need is imported inside the function that needs it, and C modules
such as `_socket` stand in for their slow Python wrappers. The build strips annotations, assertions
and `typing` imports.
"""
