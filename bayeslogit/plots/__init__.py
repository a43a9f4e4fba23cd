"""Drawing from tables. The only part of the package that imports matplotlib."""
