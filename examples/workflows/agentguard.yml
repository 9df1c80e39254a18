# Copy to .github/workflows/, and set the repository variable GUARDFUZZ_URL to the git URL of
# Guardfuzz with a commit, such as https://HOST/guardfuzz.git@COMMIT.
name: agentguard

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]

permissions:
  contents: read

jobs:
  change:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      security-events: write
      # upload-sarif needs this in a private repository.
      actions: read
    steps:
      - uses: actions/checkout@v5
        with:
          # The merge base must be there, and the policy's test_command gets no token.
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Install Guardfuzz
        env:
          GUARDFUZZ_URL: ${{ vars.GUARDFUZZ_URL }}
        run: pip install "git+$GUARDFUZZ_URL"
      # Install here whatever the policy's test_command needs.
      - name: Judge the change by the base branch's policy
        # A maintainer waives findings with a label such as `waive:secret-scan:jwt,diff-size`. Only
        # the label that starts the run counts, so no later push or label revives an old one.
        env:
          LABEL: ${{ github.event.action == 'labeled' && github.event.label.name || '' }}
        run: |
          mapfile -t waivers < <(jq -rn 'env.LABEL | select(startswith("waive:")) | .[6:] | split(",")[] | "--waive=" + .')
          agentguard ci --base "origin/$GITHUB_BASE_REF" "${waivers[@]}" \
            --github-summary --github-annotations --format sarif=agentguard.sarif
      - name: Send the findings to code scanning
        if: ${{ !cancelled() && hashFiles('agentguard.sarif') != '' }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: agentguard.sarif
      - name: Look for gaps in the policy
        if: ${{ !cancelled() }}
        run: >-
          agentguard benchmarks fuzz --config agentguard.yaml --minimize-failures
          --format markdown="$GITHUB_STEP_SUMMARY"
