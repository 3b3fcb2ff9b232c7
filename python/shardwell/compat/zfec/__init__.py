"""zfec's `Encoder`, `Decoder`, `Error` and `easyfec`, with the same arguments and bytes.

To switch, replace `import zfec` with `from shardwell.compat import zfec`.
"""

from shardwell.compat.zfec import easyfec
from shardwell.compat.zfec._coders import Decoder, Encoder, Error

__all__ = ["Decoder", "Encoder", "Error", "easyfec"]

__version__ = "1.6.0.0"
"""The release of zfec whose interface this is."""
