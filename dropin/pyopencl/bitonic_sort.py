"""PyOpenCL's bitonic sort, which Wherry does not have."""

raise ImportError("Wherry does not provide pyopencl.bitonic_sort", name=__name__)
