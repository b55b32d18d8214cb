"""Programs that run the nodes: `doctor`, `demo` and `sim walk`."""
