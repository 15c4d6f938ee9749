"""What runs in a student's own kernel. The handout carries this and all that it imports."""
