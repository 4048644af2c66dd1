# A Python project whose tests need PostgreSQL.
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
    # The worker and the proofs share this database, so tests should make and drop their own data.
    services:
      postgres:
        image: postgres:18
        env:
          POSTGRES_PASSWORD: postgres
        # A published port appears on the sandbox's own localhost by itself.
        ports:
          - 5432:5432
        options: --health-cmd pg_isready --health-interval 5s --health-retries 10
    env:
      DATABASE_URL: postgresql://postgres:postgres@localhost:5432/postgres
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.14"
      - run: pip install -r requirements.txt
      - uses: OWNER/goalpost@v0
        with:
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          goal: ${{ inputs.goal }}
          issue: ${{ inputs.issue }}
          # The sandbox sees a variable of yours only if it is named here.
          pass-env: DATABASE_URL
