"""Measures Holdfast beside its peers (docs/performance.md). `tools/bench` runs it."""
