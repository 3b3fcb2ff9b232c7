"""What the tests share: fixtures, servers, independent readers and helpers."""
