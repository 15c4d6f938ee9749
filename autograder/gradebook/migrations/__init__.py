"""The steps from each format of the gradebook to the next: SQL, and Python for stored records."""
