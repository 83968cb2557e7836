/* What the extension's other files need of images. */
#ifndef WHPY_TEXTURE_H
#define WHPY_TEXTURE_H

#include "ext.h"

bool whpy_is_image(PyObject *value);

/* The handle of a wherry.Image or pycuda.driver.Array, which the caller releases. */
wh_image *whpy_to_image(PyObject *value);

/* An instance of a subclass of wherry._core.Image. Takes over the reference, even if it fails. */
PyObject *whpy_image_of_type(PyTypeObject *type, wh_image *image);

#endif
