"""Tables: `reader` scans one of the `formats` as a `plan` says, and infers what the `columns` hold."""
