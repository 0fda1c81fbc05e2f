"""clreduce's speed and memory, measured beside its peers. docs/performance.md has the method."""
