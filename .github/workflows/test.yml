# SPDX-License-Identifier: GPL-2.0
name: test

on:
  push:
  pull_request:
  schedule:
    - cron: '17 2 * * *'

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: ${{ github.event_name == 'schedule' && 350 || 90 }}
    env:
      STACKTAP_CACHE: /var/cache/stacktap
      STACKTAP_BUILD: /tmp/build
      TARGETS: ${{ github.event_name == 'schedule' && 'all' || 'ci' }}
    steps:
      - uses: actions/checkout@v4
      # An entry's name holds a digest of its inputs, so an older cache serves for what is unchanged.
      - id: cache
        uses: actions/cache/restore@v4
        with:
          path: ${{ env.STACKTAP_CACHE }}
          key: lab-${{ env.TARGETS }}-${{ hashFiles('scripts/lab/configs/*', 'scripts/lab/*.py') }}
          restore-keys: lab-${{ env.TARGETS }}-
      - if: env.TARGETS == 'ci'
        run: .ci/run
      - if: env.TARGETS == 'all'
        run: scripts/lab/install tests && make test TARGETS=all
      # A test that fails must not cost the next run its kernels.
      - if: ${{ !cancelled() && steps.cache.outputs.cache-hit != 'true' }}
        uses: actions/cache/save@v4
        with:
          path: ${{ env.STACKTAP_CACHE }}
          key: ${{ steps.cache.outputs.cache-primary-key }}
