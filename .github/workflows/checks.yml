# The checks that every pull request must pass. `.ci/run` has these and slower ones, for the browser and for other hosts.
name: Checks

on:
  pull_request:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: checks-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

env:
  RUSTUP_TOOLCHAIN: "1.95"
  CARGO_INCREMENTAL: "0"

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, windows-2025, macos-15]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cargo/registry
            target
          key: test-${{ matrix.runner }}-${{ env.RUSTUP_TOOLCHAIN }}-${{ hashFiles('Cargo.lock', 'Cargo.toml') }}
      - run: cargo clippy --locked -- -D warnings
      - run: cargo test --locked
      - name: Test the parts that need other programs
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq
          sudo apt-get install -qq -y --no-install-recommends \
              fasm gdb nasm tmux x11-xkb-utils xclip xdotool xkb-data xvfb libx11-6 libxcursor1
          cargo test --locked --test cli -- --ignored

  lint:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          # .ci/api compiles the examples of earlier releases.
          fetch-depth: 0
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt --target wasm32-unknown-unknown
      - run: sudo apt-get update -qq && sudo apt-get install -qq -y --no-install-recommends nasm shellcheck
      - run: cargo fmt --check --all
      - run: cargo clippy --locked --all-targets -- -D warnings
      - run: cargo clippy --locked --lib --no-default-features -- -D warnings
      - run: cargo clippy --locked --lib --no-default-features --features browser --target wasm32-unknown-unknown -- -D warnings
      - run: cargo clippy --locked --package jitdos-fuzz -- -D warnings
      - run: shellcheck .ci/* benches/flat/build
      - run: .ci/assemble --check
      - run: .ci/api
      - run: npm ci --prefix web && npm run --prefix web lint
