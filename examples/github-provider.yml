# Copy to .github/workflows/ in a provider's repository. Set the action's repository, the provider's address and the
# folder of modules, and sign in to a test account as your acceptance tests do.
name: Release gate

on:
  push:
    branches: [main]
  workflow_dispatch:
  # A release workflow can call this one, and have its own job need it.
  workflow_call:

permissions:
  contents: read

# Modules with fixed names would meet each other's objects.
concurrency: tfbisect-gate

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4

      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod

      - run: go build -o "$RUNNER_TEMP/provider" .

      # Trials apply only what is named for the trial, or lies in a module whose tfbisect.hcl has an apply step. Any
      # other module fails the job as untried. In an account with nothing to lose, add --allow-live-apply.
      - uses: your-org/tfbisect@main
        # Shorter than the job's limit, so that the clean-up still runs.
        timeout-minutes: 120
        with:
          directories: examples
          recursive: true
          auto-approve: true
          args: |
            --provider=example/acme
            --build=${{ runner.temp }}/provider
          reports: tfbisect.html

      # The ledger goes with the runner, so this is the last chance, also after a cancel.
      - name: Destroy what is left
        if: always() && env.TFBISECT_CACHE_DIR != ''
        run: tfbisect cleanup --auto-approve

      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: tfbisect
          path: tfbisect.html
