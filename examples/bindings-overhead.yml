# For a cuda-python repository: copy this to .github/workflows/, and set the repository variable
# CUDA_OVERHEAD_REPOSITORY to the OWNER/NAME of cuda-overhead. It needs no GPU.
name: Binding overhead

on: pull_request

permissions:
  contents: read

jobs:
  diff:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.CUDA_OVERHEAD_REPOSITORY }}
          path: tool
      # The bindings take their version from the tags, so the checkout needs its history.
      - uses: actions/checkout@v4
        with:
          path: head
          fetch-depth: 0
      - uses: prefix-dev/setup-pixi@v0.9.0
        with:
          run-install: false
      - name: Compare the pull request with its base
        working-directory: tool
        shell: bash # which sets pipefail, so that tee does not hide the exit status
        run: |
          pixi run -e source cuda-overhead diff "origin/$GITHUB_BASE_REF" ../head \
            -b core --check --format md | tee -a "$GITHUB_STEP_SUMMARY"
