"""pyeclib's `ECDriver` for the ISA-L types, with the same arguments, errors and fragments.

To switch, import from `shardwell.compat.pyeclib.ec_iface` in place of `pyeclib.ec_iface`. The same
names are also here.
"""

from shardwell.compat.pyeclib.ec_iface import *  # noqa: F403
from shardwell.compat.pyeclib.ec_iface import __all__ as __all__
