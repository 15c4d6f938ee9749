"""The plain records, limits and errors that every other room shares."""
