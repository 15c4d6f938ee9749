"""What an author does before students start: init, new, verify, build and demo."""
