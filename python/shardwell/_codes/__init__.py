"""Fields, codes, shards and the tuner."""
