"""Carrying runs out, on this machine or on Slurm."""
