"""Reading files and directories into the table. A file's kind is told by its content."""
