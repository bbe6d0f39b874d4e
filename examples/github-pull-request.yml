# Copy to .github/workflows/. Set the action's repository and the modules' folder, and sign in to your own cloud in
# the two steps that sign in to AWS. Never run this on pull_request_target: a plan runs the pull request's code.
name: Dependencies of a pull request

on:
  pull_request:
    paths: ["stacks/**"]

permissions:
  contents: read
  id-token: write
  pull-requests: write

# A later push waits, since a cancelled run has only seconds to destroy what it created.
concurrency: tfbisect-${{ github.event.pull_request.number }}

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          # The check compares with the commit at which the branch left its base.
          fetch-depth: 0
          persist-credentials: false

      - uses: aws-actions/configure-aws-credentials@v4
        with:
          role-to-assume: ${{ vars.AWS_ROLE }}
          aws-region: ${{ vars.AWS_REGION }}

      - uses: your-org/tfbisect@main
        # Shorter than the job's limit, so that the clean-up still runs.
        timeout-minutes: 120
        with:
          pull-request: true
          directories: stacks
          recursive: true
          auto-approve: true
          reports: fix.patch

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
        run: tfbisect cleanup --auto-approve

      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: fix
          path: fix.patch
