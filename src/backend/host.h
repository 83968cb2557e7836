/* Copies and fills of memory that the host can reach, made at once. Large ones use the workers. */
#ifndef WHI_BACKEND_HOST_H
#define WHI_BACKEND_HOST_H

#include "backend/backend.h"

void whi_host_copy(const whi_copy *copy);
void whi_host_fill(const whi_fill *fill);

#endif
