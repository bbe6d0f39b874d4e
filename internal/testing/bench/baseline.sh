#!/bin/sh
# What a careful user does without tfbisect: a commit for each release, and git bisect run over init, apply, plan and
# destroy, with both ends checked first. It prints the first bad release.
#
# TERRAFORM, MIRROR, MODULE and TYPE say what to run, and VERSIONS lists the releases from good to bad.
# With FROM that release applies, and the candidate only plans. With APPLY_ONLY there is no plan, and with PLAN_ONLY
# nothing but a plan against the module's state.
set -eu

use() {
	printf 'terraform {\n  required_providers {\n    %s = { source = "hashicorp/%s", version = "%s" }\n  }\n}\n' \
		"$TYPE" "$TYPE" "$1" >version_override.tf
	"$TERRAFORM" init -upgrade -input=false -plugin-dir "$MIRROR" || exit 125
}

if [ "${1:-}" = trial ]; then
	candidate=$(cat release)
	exec >/dev/null 2>&1
	cd "$(mktemp -d "$SCRATCH/trial.XXXXXX")"
	cp -R "$MODULE/." .
	verdict=0
	use "${FROM:-$candidate}"
	if [ -n "${PLAN_ONLY:-}" ]; then
		"$TERRAFORM" plan -input=false -detailed-exitcode || exit 1
		exit 0
	fi
	"$TERRAFORM" apply -input=false -auto-approve || verdict=1
	[ -z "${FROM:-}" ] || use "$candidate"
	if [ $verdict = 0 ] && [ -z "${APPLY_ONLY:-}" ]; then
		"$TERRAFORM" plan -input=false -detailed-exitcode || verdict=1
	fi
	"$TERRAFORM" destroy -input=false -auto-approve || true
	exit $verdict
fi

SCRATCH=$(mktemp -d)
export SCRATCH CHECKPOINT_DISABLE=1
trap 'rm -rf "$SCRATCH"' EXIT
git init -q "$SCRATCH/history"
cd "$SCRATCH/history"
for release in $VERSIONS; do
	echo "$release" >release
	git add release
	git -c user.name=bench -c user.email=bench@example.com commit -qm "$release"
done
bad=$(git rev-parse HEAD)
if sh "$0" trial; then echo "the bad end works" >&2 && exit 1; fi
git checkout -q "$(git rev-list --max-parents=0 HEAD)"
sh "$0" trial
git bisect start "$bad" HEAD >/dev/null
git bisect run sh "$0" trial >/dev/null
git log -1 --format=%s refs/bisect/bad
