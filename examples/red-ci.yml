# Sets a goal when CI fails on the default branch. Goalpost reads the failed run's logs, and proposes a fix.
name: Goalpost on red CI

# This trigger is safe here: the job runs only for a push to the default branch, and checks out only that branch.
on: # zizmor: ignore[dangerous-triggers]
  workflow_run:
    # The `name` of your CI workflow. Never list this workflow.
    workflows: [CI]
    types: [completed]

permissions: {}

jobs:
  fix:
    # Goalpost never pushes to the default branch, so CI on its own work cannot start it again.
    if: >-
      github.event.workflow_run.conclusion == 'failure' &&
      github.event.workflow_run.event == 'push' &&
      github.event.workflow_run.head_branch == github.event.repository.default_branch
    runs-on: ubuntu-latest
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
          # Keep this text constant: further failures then share one budget and one pull request.
          goal: CI is green on the default branch. Fix the cause, and leave the tests as strict as they are.
