#!/bin/sh
# Install Claude Code, Gemini CLI, Codex and OpenCode from their makers' npm packages, and link them into $TOOLS/bin.
set -eu
packages="@anthropic-ai/claude-code@2.1.358 @google/gemini-cli@0.72.0 @openai/codex@0.177.3 opencode-ai@1.19.5"
folder="$TOOLS/agents"
[ "$(cat "$folder/installed" 2>/dev/null)" != "$packages" ] || exit 0

# shellcheck disable=SC2086
npm install --ignore-scripts --no-audit --no-fund --loglevel error --prefix "$folder" $packages

# The install scripts of two packages would only pick out the binary for this platform.
platform=$(node --print 'process.platform + "-" + process.arch')
modules="$folder/node_modules"
mkdir -p "$TOOLS/bin"
ln -sf "$modules/@anthropic-ai/claude-code-$platform/claude" "$modules/opencode-$platform/bin/opencode" \
  "$modules/.bin/gemini" "$modules/.bin/codex" "$TOOLS/bin"
echo "$packages" >"$folder/installed"
