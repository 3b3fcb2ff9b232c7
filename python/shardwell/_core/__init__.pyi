# The compiled extension. Each of its submodules has a stub in this folder.

WITH_STORE: bool
