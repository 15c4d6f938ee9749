"""What each LMS writes and reads: file names in downloads, class lists and grade imports."""
