"""Runs the libFuzzer targets."""
