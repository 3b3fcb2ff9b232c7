"""`python -m shardwell` is the `shardwell` command."""

from shardwell.cli import main

main()
