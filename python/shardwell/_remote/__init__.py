"""Devices that are implemented in Python: users' own, and those that a URL names.

To add a kind of remote device, subclass `RemoteDevice` in a `*_device.py`. For a protocol with
files and folders it is enough to subclass `Connection` in a `*_connection.py`, which
`FileServerDevice` then drives. Register either one in `schemes.py`.
"""
