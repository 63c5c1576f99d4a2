# Copy this to .github/workflows/, and set the repository variable CUDA_OVERHEAD_REPOSITORY to the
# OWNER/NAME of cuda-overhead. It needs no GPU.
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
      - run: pip install pytest "git+https://github.com/$TOOL"
        env:
          TOOL: ${{ vars.CUDA_OVERHEAD_REPOSITORY }}
      - run: pytest --overhead-base "origin/$GITHUB_BASE_REF" --junitxml overhead.xml
