"""For tools that still call setup.py. Every setting is in pyproject.toml."""

from setuptools import setup

setup()
