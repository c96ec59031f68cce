# Tests on Linux, Windows and macOS, and builds a release archive for each. docs/internals/testing.md says which
# suites each system runs.
name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

env:
  CARGO_INCREMENTAL: "0"
  RUSTUP_TOOLCHAIN: "1.95.0"

defaults:
  run:
    shell: bash

jobs:
  # Debian, because ./test installs its browsers with apt, and Ubuntu has those only as snaps.
  linux:
    runs-on: ubuntu-latest
    container:
      image: rust:1.95.0-bookworm
      options: --init
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - run: ./test

  windows-and-macos:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: npm ci --no-audit --no-fund
      # With CI set, the tests that need nats-server would fail where they should be skipped.
      - run: env -u CI cargo test --workspace --locked --no-fail-fast
      - if: ${{ !cancelled() }}
        run: node --test --test-concurrency=1 --test-reporter=spec tests/platforms/*.test.js
      - if: ${{ !cancelled() }}
        run: target/debug/thinwire check games/arena --frames 300 --browser

  archive:
    if: github.event_name != 'pull_request'
    strategy:
      fail-fast: false
      matrix:
        include:
          # The oldest runner, since the program needs a glibc as new as the one that built it.
          - { os: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { os: macos-latest, target: aarch64-apple-darwin }
          - { os: macos-latest, target: x86_64-apple-darwin }
          # With a static C runtime, players need not install Microsoft's.
          - { os: windows-latest, target: x86_64-pc-windows-msvc, rustflags: -C target-feature=+crt-static }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    env:
      TARGET: ${{ matrix.target }}
      RUSTFLAGS: ${{ matrix.rustflags }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TARGET"
      - run: cargo build --release --locked --target "$TARGET"
      - name: Pack
        run: |
          name=thinwire-$TARGET
          mkdir "$name" archives
          cp -R README.md LICENSE-APACHE LICENSE-MIT docs "$name"
          if [ "$RUNNER_OS" = Windows ]; then
            cp "target/$TARGET/release/thinwire.exe" "$name"
            7z a "archives/$name.zip" "$name"
          else
            cp "target/$TARGET/release/thinwire" "$name"
            tar -czf "archives/$name.tar.gz" "$name"
          fi
      - uses: actions/upload-artifact@v4
        with:
          name: thinwire-${{ matrix.target }}
          path: archives/*
          if-no-files-found: error
