name: Goalpost

on:
  issues:
    types: [labeled]
  issue_comment:
    types: [created]
  workflow_dispatch:
    inputs:
      goal:
        description: A condition to meet. Leave both fields empty to sweep the backlog.
      issue:
        description: An issue or pull request number.

permissions: {}

jobs:
  goal:
    if: >-
      github.event_name == 'workflow_dispatch' ||
      github.event.label.name == 'ai-fix-me' ||
      startsWith(github.event.comment.body, '/goal')
    runs-on: ubuntu-latest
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
          node-version: 24
      - run: npm ci
      - uses: ./
        with:
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          goal: ${{ inputs.goal }}
          issue: ${{ inputs.issue }}
          # The end-to-end tests make sandboxes of their own, so they are left to CI.
          checks: |
            npm run lint
            npm run typecheck
            npx vitest run --project core test/text test/goal
          protected: dist/
