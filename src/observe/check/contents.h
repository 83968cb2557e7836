/* Which bytes of device memory have been written, and reads of those that have not. */
#ifndef WHI_OBSERVE_CHECK_CONTENTS_H
#define WHI_OBSERVE_CHECK_CONTENTS_H

#include "observe/check/race.h"

void whi_contents_write(const whi_access *access, const whi_deed *deed);

/* Unwritten bytes stay so in their copy. */
void whi_contents_copy(const whi_access *to, const whi_access *from, const whi_deed *deed);
void whi_contents_download(const whi_access *from, const whi_deed *deed);

/* A kernel's read, or its atomic update. */
void whi_contents_read(const whi_access *access, const whi_deed *deed);

/* The operation may have written to any memory whose address has gone as far as `reach`. */
void whi_contents_blur(wh_exposure reach, const whi_deed *deed);

#endif
