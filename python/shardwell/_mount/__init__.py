"""Snapshots and volumes for other programs, through FUSE and NBD."""
