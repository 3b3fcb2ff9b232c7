"""Creates and opens encrypted stores, with a cheap key so that tests stay fast."""

import shardwell as sw
from support.stores import DEVICES

PASSWORD = "open sesame"


def create_encrypted(path="store", devices=DEVICES, password=PASSWORD, **options):
    return sw.Store.create(path, devices, "rs:4+2", password=password, key_cost=2, **options)


def open_unlocked(path="store", password=PASSWORD):
    return sw.Store.open(path, password=password)


def open_locked():
    """Opens the store without its password, which allows only maintenance such as a scrub."""
    return sw.Store.open("store", allow_locked=True)
