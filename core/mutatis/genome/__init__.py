"""The data model: populations as immutable columns, and their edits."""
