/* Finds a line of a kernel's source in the program's own file, which holds it as a string. */
#ifndef WHI_OBSERVE_CHECK_QUOTATION_H
#define WHI_OBSERVE_CHECK_QUOTATION_H

#include "base/text.h"
#include "observe/site.h"

/* Both need the checker's lock. */
void whi_quotation_note_compile(whi_site site);

/* Looks in the files of `launch` and of recent compiles, and appends "heat.py:31" if the lines
 * round this one leave no doubt. */
bool whi_quotation_find(const char *source, unsigned line_number, whi_site launch, whi_text *place);

#endif
