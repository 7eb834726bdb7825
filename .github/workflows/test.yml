name: test

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 4 * * 1" # meets new releases of Playwright and curl_cffi, whose internals kage relies on

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  # The whole suite. Its servers need 127.0.0.2, and many tests need POSIX signals and shell scripts.
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.14"]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Let Chromium's sandbox start
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: make lint
      - name: Test with Playwright's browser, not the runner's Chrome
        run: |
          .venv/bin/playwright install --with-deps --only-shell chromium
          env -u CHROME_BIN make test

  # kage as a user installs it, and the tests that need nothing of Linux.
  others:
    runs-on: ${{ matrix.system }}
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        system: [macos-latest, windows-latest]
        python: ["3.11", "3.14"]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install '.[dev]'
      - run: kage doctor
      - if: runner.os == 'macOS'
        run: sudo ifconfig lo0 alias 127.0.0.2 up
      - run: python -m pytest tests/systems/test_round_trip.py tests/mirror/test_names.py tests/policy tests/rewrite
