"""Downloads, class lists and grade imports. All that is particular to an LMS is in its module.

`lms_protocol` says what such a module provides, and `registry` lists them.
"""
