name: Release

# Publishing v1.2.3 moves v1 to it.
on:
  release:
    types: [released]

permissions: {}

jobs:
  major-tag:
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      contents: write
    steps:
      - name: Move the major tag
        env:
          GH_TOKEN: ${{ github.token }}
          TAG: ${{ github.event.release.tag_name }}
        run: |
          if [[ ! $TAG =~ ^(v[0-9]+)\.[0-9]+\.[0-9]+$ ]]; then
            echo "The release's tag must look like v1.2.3." >&2
            exit 1
          fi
          major=${BASH_REMATCH[1]}
          git="repos/$GITHUB_REPOSITORY/git"
          if gh api --silent "$git/ref/tags/$major" 2>/dev/null; then
            gh api --silent -X PATCH "$git/refs/tags/$major" -f sha="$GITHUB_SHA" -F force=true
          else
            gh api --silent "$git/refs" -f ref="refs/tags/$major" -f sha="$GITHUB_SHA"
          fi
