# A Node project. Earlier steps install the toolchain and the dependencies, and the sandbox sees both.
name: Goalpost

on:
  issues:
    types: [labeled]
  issue_comment:
    types: [created]
  pull_request_review_comment:
    types: [created]
  schedule:
    - cron: "23 3 * * *"
  workflow_dispatch:
    inputs:
      goal:
        description: A condition to meet. Leave both fields empty to sweep the backlog.
      issue:
        description: The number of an issue or pull request to work on.

permissions: {}

# No concurrency group: it would queue `/goal stop` behind the run that it should stop.
jobs:
  goalpost:
    # Other labels and comments spend no runner. Goalpost itself checks who is asking.
    if: >-
      github.event_name == 'schedule' ||
      github.event_name == 'workflow_dispatch' ||
      github.event.label.name == 'ai-fix-me' ||
      startsWith(github.event.comment.body, '/goal') ||
      (contains(github.event.comment.body, '/goal') && (
      startsWith(github.event.comment.body, ' ') ||
      startsWith(github.event.comment.body, fromJSON('"\n"')) ||
      startsWith(github.event.comment.body, fromJSON('"\r"'))))
    runs-on: ubuntu-latest
    # Room for a sweep of five issues. Each goal stops by itself, at `max-minutes`.
    timeout-minutes: 360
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
          goal: ${{ inputs.goal }}
          issue: ${{ inputs.issue }}
          # Optional: every goal must keep these passing, whatever else it is about.
          checks: npm test
