"""How likely a code is to lose data, and which one to choose."""
