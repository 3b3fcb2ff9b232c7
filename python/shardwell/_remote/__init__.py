"""Users' own devices, and those that a URL names. All but S3's are implemented in Python.

To add a kind of remote device, subclass `RemoteDevice` in a `*_device.py`. For a protocol with
files and folders it is enough to subclass `Connection` in a `*_connection.py`, which
`FileServerDevice` then drives. Register either one in `schemes.py`.
"""
