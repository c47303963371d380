# Pushing a tag such as v0.2.0 builds an archive for each host, with the feature `web`, and drafts a release of them.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  # Every archive embeds the same machine.
  wasm:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target wasm32-unknown-unknown
      - run: node web/build.js
      - uses: actions/upload-artifact@v4
        with:
          name: wasm
          path: web/src/*.wasm

  archive:
    needs: wasm
    strategy:
      fail-fast: false
      matrix:
        include:
          # An older Ubuntu, so that the binaries run with an older glibc.
          - { runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: wasm
          path: web/src
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: .ci/archive
        env:
          JITDOS_WASM: ${{ github.workspace }}/web/src/jitdos.wasm
      - uses: actions/upload-artifact@v4
        with:
          name: jitdos-${{ matrix.target }}
          path: target/archives/jitdos-*

  release:
    if: github.ref_type == 'tag'
    needs: archive
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          pattern: jitdos-*
          merge-multiple: true
      - run: sha256sum jitdos-* >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --generate-notes jitdos-* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
