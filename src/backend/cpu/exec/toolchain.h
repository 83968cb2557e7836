/* Running the system's C++ compiler and linker. */
#ifndef WHI_BACKEND_CPU_EXEC_TOOLCHAIN_H
#define WHI_BACKEND_CPU_EXEC_TOOLCHAIN_H

#include "base/file.h"
#include "base/process.h"
#include "source/options.h"

typedef struct whi_toolchain {
    whi_path compiler;
    bool is_clang;
    bool rewrites;        /* WHERRY_CPU_REWRITE */
    bool portable_fibers; /* WHERRY_CPU_FIBERS */
} whi_toolchain;

/* Reads the settings and finds the compiler, without running it. */
WH_MUST_USE wh_status whi_toolchain_find(whi_toolchain *tools);

/* One compilation, whose files all lie in `folder`. */
typedef struct whi_build {
    whi_toolchain tools;
    whi_options options;
    whi_path folder;
    bool is_watched;
    long clang_version, gcc_version; /* known after preprocessing; 0 for another compiler */
    whi_text messages;               /* of the last step */
    whi_words early_command;         /* empty unless `early` is running */
    whi_process early;
} whi_build;

WH_MUST_USE wh_status whi_build_write(const whi_build *build, const char *name,
                                      const whi_text *text);

/* Starting up is much of the compiler's time, so it can do that during the earlier steps, with
 * the options that it is likely to need. whi_build_stop ends it if it has not been used. */
void whi_build_start_early(whi_build *build);
void whi_build_stop(whi_build *build);

/* Each step gives WH_ERROR_COMPILE if the tool refuses. The first reads source/unit.cu. */
WH_MUST_USE wh_status whi_build_preprocess(whi_build *build, whi_text *preprocessed);
WH_MUST_USE wh_status whi_build_compile(whi_build *build, const whi_text *source, whi_text *object);
WH_MUST_USE wh_status whi_build_link(whi_build *build, const whi_text *object, whi_text *library);

#endif
