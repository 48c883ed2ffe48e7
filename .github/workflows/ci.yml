name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  checks:
    runs-on: ubuntu-latest
    # The virtual machines are made from Debian 12's packages. The tests trace processes and make namespaces.
    container:
      image: golang:1.26-bookworm
      options: --privileged
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
          cache-dependency-path: "**/go.sum"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Cache the pinned tools
        uses: actions/cache@v4
        with:
          path: ~/.cache/caulk
          key: tools-${{ runner.os }}-${{ runner.arch }}-${{ hashFiles('scripts/**', 'e2e/**/*.go') }}
      - run: .ci/run
