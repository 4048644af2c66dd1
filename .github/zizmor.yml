rules:
  unpinned-uses:
    config:
      policies:
        # The examples are read and copied, and a commit in them would go stale. `OWNER` is their placeholder.
        actions/*: ref-pin
        OWNER/goalpost: ref-pin
  secrets-outside-env:
    # These must work in a new repository or a fork, which has no deployment environment.
    ignore:
      - backlog-matrix.yml
      - go.yml
      - goalpost.yml
      - keyless-app.yml
      - node.yml
      - python.yml
      - red-ci.yml
      - rust.yml
      - standing-goal.yml
