"""From a pipeline to C, and from C back into Python."""
