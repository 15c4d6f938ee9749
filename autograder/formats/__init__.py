"""Each kind of assignment, behind one protocol: load it, grade it, hand it out."""
