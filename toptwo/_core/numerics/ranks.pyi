# Everything in this module is for cimport: see the .pxd.
