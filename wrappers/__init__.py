"""Adapters around the environments."""
