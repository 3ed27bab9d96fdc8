"""Measures Davit beside a Go controller, and beside no controller at all."""
