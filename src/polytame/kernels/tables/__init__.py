"""Tables along x, read at many points."""
