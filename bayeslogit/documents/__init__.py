"""What a file says, apart from its format, and a writer for each format."""
