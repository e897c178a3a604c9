# Copy this to .github/workflows/, and set the repository variable CHURNSIM_GIT to the URL of churnsim's source.
name: churnsim
on: [push, pull_request]
permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - run: rustup update stable && cargo install --locked --git "$CHURNSIM_GIT" --root . churnsim
        env:
          CHURNSIM_GIT: ${{ vars.CHURNSIM_GIT }}
      - uses: actions/upload-artifact@v4
        with: { name: churnsim, path: bin/churnsim }

  sweep:
    needs: build
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: { name: churnsim, path: bin }
      - name: Run one shard
        # Status 1 is left for the merge to report, once and for all seeds.
        run: |
          chmod +x bin/churnsim
          bin/churnsim run scenarios --seeds 10000 --shard "$SHARD" --out report || [ $? -eq 1 ]
        env:
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
      - uses: actions/upload-artifact@v4
        with: { name: "shard-${{ matrix.shard }}", path: report }

  merge:
    needs: sweep
    # A skipped job would count as a passed check, so it runs after a failed shard too, and names what is missing.
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/download-artifact@v4
        with: { name: churnsim, path: bin }
      - uses: actions/download-artifact@v4
        with: { pattern: "shard-*", path: shards }
      - run: chmod +x bin/churnsim && bin/churnsim merge shards/* --out report
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with: { name: report, path: report }
