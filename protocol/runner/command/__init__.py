"""The process that a backend starts: it spawns, attaches to or disposes of a kernel."""
