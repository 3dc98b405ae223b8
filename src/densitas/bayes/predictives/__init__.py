"""The densities of a new row once the parameters are averaged out."""
