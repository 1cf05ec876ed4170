# Copy to .github/workflows/. It needs a runner with a GPU and Bankwatch installed, the variable
# BANKWATCH_SERVER, and the secret BANKWATCH_TOKEN with the rights to ingest and to read.
# Pushes to main make the baseline, and pull requests are compared with it.
name: Bank conflicts

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read
  pull-requests: write

jobs:
  bankwatch:
    # A fork's pull request gets no secrets, and should not run on your own machines unreviewed.
    if: ${{ !github.event.pull_request.head.repo.fork }}
    runs-on: [self-hosted, linux]
    env:
      BANKWATCH_SERVER: ${{ vars.BANKWATCH_SERVER }}
      BANKWATCH_WORKLOAD: ${{ github.repository }}/benchmark
      BANKWATCH_RUN: github-${{ github.run_id }}-${{ github.run_attempt }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 100 # puts runs in the order of their commits
      - name: Build
        run: make benchmark
      - name: Measure and check
        env:
          TOKEN: ${{ secrets.BANKWATCH_TOKEN }}
        run: |
          export BANKWATCH_TOKEN_FILE="$RUNNER_TEMP/bankwatch.token"
          (umask 077 && printenv TOKEN >"$BANKWATCH_TOKEN_FILE")
          status=0
          bankwatch run --check -- ./benchmark || status=$?
          if [ "$status" -le 2 ]; then
            bankwatch check --markdown >"$RUNNER_TEMP/verdict.md" || true
            cat "$RUNNER_TEMP/verdict.md" >>"$GITHUB_STEP_SUMMARY"
          fi
          exit "$status"
      - name: Comment unless it passed
        if: ${{ failure() && github.event_name == 'pull_request' }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          if grep -qsE '^### Bankwatch (FAILED|NO VERDICT)' "$RUNNER_TEMP/verdict.md"; then
            gh pr comment "$NUMBER" --body-file "$RUNNER_TEMP/verdict.md"
          fi
