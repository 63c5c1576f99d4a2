# Copy this to .github/workflows/, and replace OWNER below by the account that has cuda-overhead.
# It needs no GPU.
name: Launch overhead

on: pull_request

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      # With valgrind, a failure says which part of the case grew.
      - run: sudo apt-get update && sudo apt-get install -y valgrind
      # If your project is a package, install it here too: pytest imports the cases.
      # The address is written out, since a pull request from a fork gets no repository variables.
      - run: pip install pytest git+https://github.com/OWNER/cuda-overhead
      # The checkout is a merge commit. Its first parent is the base that it was made from, also
      # when the job is run again after the base branch has moved.
      - run: pytest --overhead-base HEAD^1 --junitxml overhead.xml
