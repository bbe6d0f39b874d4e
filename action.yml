name: tfbisect check
description: Find the release that would break a Terraform or OpenTofu module, each night or in a pull request.

inputs:
  pull-request:
    description: Check what the pull request moves, in place of newer releases, and keep one comment on it up to date.
    default: "false"
  github-token:
    description: The token for the comment, which needs the permission pull-requests write. Trials never get it.
    default: ${{ github.token }}
  comment-key:
    description: What tells this comment from that of another run of the same job and folders. The comment shows it.
    default: ${{ toJSON(matrix) }}
  directories:
    description: The modules' folders, one on each line.
    default: .
  recursive:
    description: Check every root module below the folders.
    default: "false"
  auto-approve:
    description: Let trials read a live module's state, and create and destroy resources that cannot meet existing ones.
    default: "false"
  forward:
    description: Keep the new releases. The patch then has the edits that they need, and pins only what no edit mends.
    default: "false"
  history:
    description: The file that carries results from night to night. Without it every regression is new.
    default: ""
  reports:
    description: Files to write, one on each line, ending in .txt, .json, .md, .patch, .xml or .html.
    default: ""
  cache-dir:
    description: The folder for releases and the ledger. The default is tfbisect in the runner's temporary folder.
    default: ""
  args:
    description: More arguments for tfbisect check, one on each line and without quotes.
    default: ""

runs:
  using: composite
  steps:
    - uses: actions/setup-go@v5
      with:
        go-version-file: ${{ github.action_path }}/go.mod
        cache: false
    # With exec, the signal of a cancelled job reaches tfbisect and not a shell.
    - id: check
      run: exec bash "$GITHUB_ACTION_PATH/action/check.sh"
      shell: bash
      env:
        INPUT_DIRECTORIES: ${{ inputs.directories }}
        INPUT_RECURSIVE: ${{ inputs.recursive }}
        INPUT_AUTO_APPROVE: ${{ inputs.auto-approve }}
        INPUT_FORWARD: ${{ inputs.forward }}
        INPUT_HISTORY: ${{ inputs.history }}
        INPUT_REPORTS: ${{ inputs.reports }}
        INPUT_CACHE_DIR: ${{ inputs.cache-dir }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_PULL_REQUEST: ${{ inputs.pull-request }}
    # A regression fails the step before, and is just what the comment is for.
    - id: comment
      if: ${{ !cancelled() && inputs.pull-request == 'true' }}
      run: GOWORK=off go run -C "$GITHUB_ACTION_PATH" -buildvcs=false ./action/comment "$RUNNER_TEMP/tfbisect-comment.md"
      shell: bash
      env:
        INPUT_DIRECTORIES: ${{ inputs.directories }}
        INPUT_COMMENT_KEY: ${{ inputs.comment-key }}
        INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
