"""What a plugin calls to add its own ideas. docs/plugins.md shows each."""
