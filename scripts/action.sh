#!/usr/bin/env bash
# What action.yml runs. It uses the action's own copy of Countersign, and never one that the pull request installs.
set -euo pipefail
: "${BASE:?Run this action on pull_request or pull_request_review.}"

if [ ! -f "$GITHUB_ACTION_PATH/dist/cli.js" ]; then
  (cd "$GITHUB_ACTION_PATH" && unset GITHUB_TOKEN && npm ci --ignore-scripts --include=dev && node_modules/.bin/tsup --silent) >&2
fi

# A default checkout has one commit, and the check needs the one at which the pull request left its base.
deepen=()
if [ "$(git rev-parse --is-shallow-repository)" = true ]; then deepen=(--unshallow "$(git rev-parse HEAD)"); fi
git fetch --quiet --no-tags origin "+refs/heads/$BASE:refs/remotes/origin/$BASE" "${deepen[@]}"

flags=(--pull-request --base "refs/remotes/origin/$BASE" --format github)
if [ -n "${TEST:-}" ]; then flags+=(--test "$TEST"); fi
if [ "${PROVE:-}" = true ]; then flags+=(--prove); fi
cd "${DIR:-.}"
exec node "$GITHUB_ACTION_PATH/dist/cli.js" verify "${flags[@]}"
