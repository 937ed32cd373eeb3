"""Hand-written C99 headers that generated code is built on."""
