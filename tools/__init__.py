"""Tools for developing Oarlock; none of them ships."""
