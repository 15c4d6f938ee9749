"""LTI 1.3: launches from an LMS, and the services that it offers. `grade` never imports it."""
