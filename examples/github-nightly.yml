# Copy to .github/workflows/. Set the action's repository and the modules' folder, and sign in to your own cloud in
# the two steps that sign in to AWS.
name: Provider releases

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read
  id-token: write

# Two runs at once would each save a history that lacks the other's results.
concurrency: tfbisect

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4

      # The history has a cache of its own, so that it is kept when the providers are too large to be.
      - uses: actions/cache/restore@v4
        with:
          path: ${{ runner.temp }}/tfbisect-history.json
          key: tfbisect-history-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: tfbisect-history-

      # Never cache all of tfbisect's folder: runs/ and journals/ hold state and variables, and a pull request can
      # read the default branch's caches. The releases are saved anew only when a lock file changes.
      - id: releases
        uses: actions/cache/restore@v4
        with:
          path: |
            ${{ runner.temp }}/tfbisect/providers
            ${{ runner.temp }}/tfbisect/cores
            ${{ runner.temp }}/tfbisect/marks
            ${{ runner.temp }}/tfbisect/format
          key: tfbisect-releases-${{ hashFiles('**/.terraform.lock.hcl') }}
          restore-keys: tfbisect-releases-

      - uses: aws-actions/configure-aws-credentials@v4
        with:
          role-to-assume: ${{ vars.AWS_ROLE }}
          aws-region: ${{ vars.AWS_REGION }}

      - id: check
        uses: your-org/tfbisect@main
        # Shorter than the job's limit, so that the clean-up still runs.
        timeout-minutes: 120
        with:
          directories: stacks
          recursive: true
          auto-approve: true
          history: ${{ runner.temp }}/tfbisect-history.json
          reports: |
            tfbisect.html
            tfbisect.xml

      # The search may have outlasted its credentials.
      - uses: aws-actions/configure-aws-credentials@v4
        if: always() && env.TFBISECT_CACHE_DIR != ''
        with:
          role-to-assume: ${{ vars.AWS_ROLE }}
          aws-region: ${{ vars.AWS_REGION }}
          unset-current-credentials: true

      # The ledger goes with the runner, so this is the last chance, also after a cancel.
      - name: Destroy what is left
        if: always() && env.TFBISECT_CACHE_DIR != ''
        run: tfbisect cleanup --auto-approve && tfbisect cache prune --unused-for 336h

      # A new regression fails the job, and is known tomorrow only if the history is saved all the same.
      - uses: actions/cache/save@v4
        if: always() && steps.check.outcome != 'skipped'
        with:
          path: ${{ runner.temp }}/tfbisect-history.json
          key: tfbisect-history-${{ github.run_id }}-${{ github.run_attempt }}

      - uses: actions/cache/save@v4
        if: always() && steps.check.outcome != 'skipped' && steps.releases.outputs.cache-hit != 'true'
        with:
          path: |
            ${{ runner.temp }}/tfbisect/providers
            ${{ runner.temp }}/tfbisect/cores
            ${{ runner.temp }}/tfbisect/marks
            ${{ runner.temp }}/tfbisect/format
          key: ${{ steps.releases.outputs.cache-primary-key }}

      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: tfbisect
          path: |
            tfbisect.html
            tfbisect.xml
