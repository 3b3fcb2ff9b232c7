"""Erases blocks or shards from a list of them."""


def without(stripe, lost):
    """Returns a copy of `stripe` with None at the indexes in `lost`."""
    return [None if index in lost else block for index, block in enumerate(stripe)]
