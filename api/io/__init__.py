"""Recordings, one module for each format; model files and generated folders."""
