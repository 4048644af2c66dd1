# No model key is stored: the job signs in to Anthropic with GitHub's OIDC token.
# On GitHub it acts as your App, so the bot has its own name and CI starts on its pull requests without approval.
# The App needs write access to contents, issues and pull requests, and read access to actions, checks and statuses.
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
      # The job's own token only checks out the code.
      contents: read
      id-token: write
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
          app-client-id: ${{ vars.GOALPOST_APP_CLIENT_ID }}
          app-private-key: ${{ secrets.GOALPOST_APP_PRIVATE_KEY }}
          goal: ${{ inputs.goal }}
          issue: ${{ inputs.issue }}
        env:
          ANTHROPIC_FEDERATION_RULE_ID: ${{ vars.ANTHROPIC_FEDERATION_RULE_ID }}
          ANTHROPIC_ORGANIZATION_ID: ${{ vars.ANTHROPIC_ORGANIZATION_ID }}
          ANTHROPIC_SERVICE_ACCOUNT_ID: ${{ vars.ANTHROPIC_SERVICE_ACCOUNT_ID }}
