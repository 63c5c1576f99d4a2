# For a cuda-python repository: copy this to .github/workflows/, and replace OWNER below by the
# account that has cuda-overhead. It needs no GPU.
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
          # Written out, since a pull request from a fork gets no repository variables.
          repository: OWNER/cuda-overhead
          path: tool
      # The bindings take their version from the tags, so the checkout needs its history.
      - uses: actions/checkout@v4
        with:
          path: head
          fetch-depth: 0
      - uses: prefix-dev/setup-pixi@v0.9.0
        with:
          run-install: false
      # The checkout is a merge commit. Its first parent is the base that it was made from, also
      # when the job is run again after the base branch has moved.
      - name: Compare the pull request with its base
        working-directory: tool
        shell: bash # which sets pipefail, so that tee does not hide the exit status
        run: |
          pixi run -e source cuda-overhead diff HEAD^1 ../head \
            -b core --check --format md | tee -a "$GITHUB_STEP_SUMMARY"
