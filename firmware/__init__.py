"""Boards, toolchains and emulators."""
