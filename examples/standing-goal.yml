# Keeps one condition true. While it holds, a night costs one planner call and posts nothing.
# When it does not, the goal keeps one branch and one pull request, and reports in the job summary.
name: Goalpost lint

on:
  schedule:
    - cron: "41 4 * * *"
  workflow_dispatch:

permissions: {}

jobs:
  lint:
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
          # A standing goal is known by this text, so other words make another goal.
          goal: Lint has zero warnings. No rule is switched off or suppressed.
          checks: npx eslint --max-warnings 0
          protected: eslint.config.*
          max-cost: 3
