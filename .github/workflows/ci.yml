name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    # With nothing cached, every suite runs and several gigabytes are downloaded.
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: prefix-dev/setup-pixi@v0.9.0
        with:
          run-install: false
      # The heavy suites' passes and the compiler's results. Both are filed by content, so an old
      # copy is safe to use.
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/cuda-overhead-ci
            ~/.cache/ccache
          key: ci-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: ci-
      - run: .ci/run
        env:
          CCACHE_MAXSIZE: 300M
