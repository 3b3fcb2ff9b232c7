"""Exposes snapshots and volumes to other programs, through FUSE and NBD."""
