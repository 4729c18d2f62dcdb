"""Times partload beside the other ways into ClickHouse. docs/performance.md has the method."""
