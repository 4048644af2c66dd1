name: Goalpost
description: Works on a goal in your runner until it can prove it, then opens a draft pull request with the proof.
branding:
  icon: target
  color: green
inputs:
  anthropic-api-key:
    description: The model key. If empty, the SDK's own variables are used, `ANTHROPIC_BASE_URL` and the federation variables among them.
  provider:
    description: Where the models run. `anthropic`, `bedrock`, `vertex` or `foundry`.
    default: anthropic
  github-token:
    description: The token for GitHub. Not used when `app-client-id` is set.
    default: ${{ github.token }}
  app-client-id:
    description: The client ID of a GitHub App to act as.
  app-private-key:
    description: That App's private key, in PEM form.
  label:
    description: The label that makes an issue a goal.
    default: ai-fix-me
  allowed-bots:
    description: Bots that may start a goal, one a line.
  goal:
    description: A condition to meet, for dispatch, schedules and matrices. With no `issue` it is a standing goal.
  issue:
    description: The number of the issue or pull request to work on.
  checks:
    description: Commands that must exit 0, one a line. Always part of the contract.
  setup:
    description: Commands that install dependencies, one a line. Always part of the contract.
  build:
    description: Commands that build this repository's own code before the checks, one a line. Always part of the contract.
  protected:
    description: Paths that must not change, in gitignore style, one a line. Always part of the contract.
  model:
    description: The model that plans and works.
    default: claude-opus-5-6
  evaluator-model:
    description: The model that judges.
    default: claude-haiku-5-5
  max-turns:
    description: The most turns for one goal, over all of its runs. A condition can lower it.
    default: "20"
  max-minutes:
    description: The most minutes for one goal, over all of its runs. A condition can lower it.
    default: "60"
  max-cost:
    description: The most US dollars for one goal, over all of its runs. A condition can lower it.
    default: "10"
  deliver:
    description: "`pull-request`, or `push` to let a goal on a pull request commit to that pull request's branch."
    default: pull-request
  wait-for-ci:
    description: "`auto`, `off`, or workflow files to dispatch on the branch before the pull request opens, one a line."
    default: auto
  allowed-hosts:
    description: Hosts that the sandbox may reach beside the package registries, one a line. `localhost:PORT` forwards a port, and `*` opens the public internet.
  pass-env:
    description: Names of the job's variables that the sandbox may see, one a line.
  sandbox:
    description: "`on`, or `off` to work in place, with weaker proof and with secrets in reach."
    default: "on"
  triage:
    description: What a sweep does. `run` works on the due issues, and `list` only outputs `issues`.
    default: run
  max-issues:
    description: The most issues that one sweep takes.
    default: "5"
  job-services:
    description: The job's service containers, whose ports appear in the sandbox. Leave it at its default.
    default: ${{ toJSON(job.services) }}
outputs:
  outcome:
    description: "`met`, `already-met`, `needs-input`, `cleared`, `status`, `swept`, `skipped`, `impossible`, `stalled`, `limit` or `error`. The last four fail the step."
  reason:
    description: Why it ended so.
  turns:
    description: Turns taken, over all runs of the goal.
  cost-usd:
    description: Dollars spent on models, over all runs of the goal.
  branch:
    description: The branch that holds the result.
  pull-request-number:
    description: The number of the pull request that holds the result.
  pull-request-url:
    description: Its address.
  issues:
    description: The issues that a sweep picked, as a JSON list of numbers.
  record:
    description: The path of this run's JSON Lines record.
runs:
  using: node24
  main: dist/action.mjs
  post: dist/post.mjs
