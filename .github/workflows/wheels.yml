# Builds and tries a wheel for each Python on each CPU. pyproject.toml has the settings.
name: Wheels

on:
  workflow_dispatch:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  wheels:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { cpu: x86_64, runner: ubuntu-24.04 }
          - { cpu: aarch64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - run: pipx run 'cibuildwheel>=3,<4' --archs ${{ matrix.cpu }} --output-dir dist
      - uses: actions/upload-artifact@v4
        with:
          name: wheels-${{ matrix.cpu }}
          path: dist/*.whl
          if-no-files-found: error
