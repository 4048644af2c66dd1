# Works through the labelled issues every night, each on a runner of its own.
# Use it in place of the `schedule` trigger of your main Goalpost workflow.
name: Goalpost backlog

on:
  schedule:
    - cron: "23 3 * * *"
  workflow_dispatch:

permissions: {}

jobs:
  # Picks the issues that are due. It calls no model, and needs no checkout.
  list:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      # It remembers under refs/goalpost/ which issues it has turned down.
      contents: write
      issues: read
      pull-requests: read
      actions: read
    outputs:
      issues: ${{ steps.due.outputs.issues }}
    steps:
      - id: due
        uses: OWNER/goalpost@v0
        with:
          triage: list
          max-issues: 10

  goal:
    needs: list
    # An empty matrix is an error.
    if: needs.list.outputs.issues != '' && needs.list.outputs.issues != '[]'
    strategy:
      # One hard issue must not cancel the others.
      fail-fast: false
      max-parallel: 4
      matrix:
        issue: ${{ fromJSON(needs.list.outputs.issues) }}
    runs-on: ubuntu-latest
    # `max-minutes`, which is 60, and time to set up and report.
    timeout-minutes: 90
    permissions:
      contents: write
      issues: write
      pull-requests: write
      actions: read
      checks: read
      statuses: read
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-node@v7
        with:
          node-version: "24"
          package-manager-cache: false
      - run: npm ci
      - uses: OWNER/goalpost@v0
        with:
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          issue: ${{ matrix.issue }}
