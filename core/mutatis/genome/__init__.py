"""The data model: populations as immutable columns, their edits and their files."""
