"""Sea data on the real earth: grids, NetCDF fields, charts and AIS."""
