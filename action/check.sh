#!/usr/bin/env bash
# Builds tfbisect from the action's own checkout, and runs its check. action.yml describes the inputs.
set -euo pipefail

args=(check)

# switch FLAG VALUE refuses a misspelt value, which would otherwise pass for false.
switch() {
  case $2 in
    true) args+=("--$1") ;;
    false) ;;
    *) echo "tfbisect: the input $1 must be true or false" >&2 && exit 1 ;;
  esac
}

# each TEXT [PREFIX] adds every line as one argument, which no shell splits or expands.
each() {
  local line
  while read -r line; do
    line=${line%$'\r'}
    [[ -z $line ]] || args+=("${2-}$line")
  done <<<"$1"
}

# The folders come first, since the further arguments may end in -- and a program.
each "$INPUT_DIRECTORIES"
args=("${args[@]/#-/./-}")
switch recursive "$INPUT_RECURSIVE"
switch auto-approve "$INPUT_AUTO_APPROVE"
switch forward "${INPUT_FORWARD:-false}"
comment=$RUNNER_TEMP/tfbisect-comment.md
case $INPUT_PULL_REQUEST in
  true)
    : "${GITHUB_BASE_REF:?the input pull-request needs a workflow that runs on pull_request}"
    args+=("--since=origin/$GITHUB_BASE_REF" --format=comment)
    # An earlier use of the action in this job may have left one.
    rm -f "$comment"
    ;;
  false) ;;
  *) echo "tfbisect: the input pull-request must be true or false" >&2 && exit 1 ;;
esac
each "$INPUT_HISTORY" --history=
each "$INPUT_REPORTS" --report=
each "$INPUT_ARGS"

bin=$RUNNER_TEMP/tfbisect-bin
GOWORK=off go build -C "$GITHUB_ACTION_PATH" -buildvcs=false -o "$bin/" ./cmd/tfbisect

# A later step's `tfbisect cleanup` must find the command and this run's ledger.
export TFBISECT_CACHE_DIR=${INPUT_CACHE_DIR:-${TFBISECT_CACHE_DIR:-$RUNNER_TEMP/tfbisect}}
if [[ $TFBISECT_CACHE_DIR == *$'\n'* ]]; then
  echo "tfbisect: the input cache-dir must be one line" >&2 && exit 1
fi
echo "$bin" >>"$GITHUB_PATH"
echo "TFBISECT_CACHE_DIR=$TFBISECT_CACHE_DIR" >>"$GITHUB_ENV"

if [[ $INPUT_PULL_REQUEST == true ]]; then
  exec >"$comment"
fi
exec "$bin/tfbisect" "${args[@]}"
