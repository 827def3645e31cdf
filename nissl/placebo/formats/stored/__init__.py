"""How MATLAB and HDF5 files store their values, for the formats that are built on them."""
