"""Importing this makes a context current, as `pycuda.autoinit` does."""

from ..tools import make_default_context
from . import make_context

context = make_default_context(make_context)
device = context.get_device()
