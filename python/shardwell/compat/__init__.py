"""Drop-in replacements for other erasure coding packages: `zfec` and `pyeclib`."""
