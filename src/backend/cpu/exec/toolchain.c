#include "backend/cpu/exec/toolchain.h"

#include "backend/cpu/exec/standby.h"
#include "backend/cpu/watch/instrument.h"
#include "base/elf.h"
#include "base/util.h"
#include "base/workers.h"

#include <dlfcn.h>
#include <link.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static wh_status find_compiler(whi_path *path)
{
    static const char *const names[] = {"clang++",    "clang++-20", "clang++-19", "clang++-18",
                                        "clang++-17", "clang++-16", "clang++-15", "clang++-14",
                                        "g++",        "c++"};
    const char *chosen = whi_setting("WHERRY_CXX");
    if (chosen)
        return whi_process_find(chosen, path)
                   ? WH_OK
                   : whi_fail(WH_ERROR_UNAVAILABLE,
                              "WHERRY_CXX is \"%s\", but there is no such program", chosen);
    for (size_t i = 0; i < WHI_COUNT(names); i++)
        if (whi_process_find(names[i], path))
            return WH_OK;
    return whi_fail(WH_ERROR_UNAVAILABLE,
                    "the cpu device compiles kernels with a C++ compiler, and PATH has neither "
                    "clang++ nor g++: install one (`apt install clang`), or name it in WHERRY_CXX");
}

wh_status whi_toolchain_find(whi_toolchain *tools)
{
    uint64_t rewrites = 1;
    WHI_TRY(whi_setting_number("WHERRY_CPU_REWRITE", 0, 1, &rewrites));
    const char *fibers = whi_setting("WHERRY_CPU_FIBERS");
    if (fibers && strcmp(fibers, "portable") != 0 && strcmp(fibers, "native") != 0)
        return whi_fail(WH_ERROR_VALUE, "WHERRY_CPU_FIBERS is \"%s\"; it takes native or portable",
                        fibers);
    WHI_TRY(find_compiler(&tools->compiler));

    whi_path real;
    tools->is_clang =
        strstr(basename(tools->compiler.text), "clang") ||
        (realpath(tools->compiler.text, real.text) && strstr(basename(real.text), "clang"));
    tools->rewrites = rewrites;
    tools->portable_fibers = fibers && strcmp(fibers, "portable") == 0;
    return WH_OK;
}

static void add_words(whi_words *command, const char *words)
{
    while (*words) {
        int size = (int)strcspn(words, " ");
        whi_words_printf(command, "%.*s", size, words);
        words += size + (words[size] == ' ');
    }
}

wh_status whi_build_write(const whi_build *build, const char *name, const whi_text *text)
{
    whi_path path;
    WHI_TRY(whi_text_check(text));
    WHI_TRY(whi_path_set(&path, "%s/%s", build->folder.text, name));
    return whi_file_write(path.text, whi_text_string(text), text->size);
}

static wh_status judge(const whi_words *command, int exit_code, bool has_product)
{
    if (exit_code == 128 + SIGSEGV)
        return whi_fail(WH_ERROR_COMPILE, "%s crashed, as it may on a very long expression",
                        command->at[0]);
    if (exit_code || !has_product)
        return whi_fail(WH_ERROR_COMPILE, "%s ended with status %d", command->at[0], exit_code);
    return WH_OK;
}

static wh_status make_file(whi_build *build, whi_words *command, const char *name,
                           whi_text *contents)
{
    whi_path product;
    int exit_code = 0;
    WHI_TRY(whi_path_set(&product, "%s/%s", build->folder.text, name));
    whi_words_add(command, "-o");
    whi_words_add(command, product.text);
    WHI_TRY(whi_words_check(command));
    whi_text_truncate(&build->messages, 0);
    WHI_TRY(whi_process_run(whi_words_list(command), &build->messages, &exit_code));
    WHI_TRY(judge(command, exit_code, whi_file_exists(product.text)));
    return whi_file_read(product.text, contents);
}

/* Frees the command. */
static wh_status run(whi_build *build, whi_words *command, const char *name, whi_text *contents)
{
    wh_status status = make_file(build, command, name, contents);
    whi_words_free(command);
    return status;
}

/* What the preprocessor and the compiler must agree on. */
static whi_words start_command(const whi_build *build)
{
    whi_words command = {0};
    whi_words_add(&command, build->tools.compiler.text);
    whi_words_printf(&command, "-std=gnu++%d", build->options.standard > 17 ? 20 : 17);
    add_words(&command, "-O3 -fPIC -fno-exceptions -fno-rtti -fno-math-errno -fno-show-column");
#ifdef __x86_64__
    add_words(&command, "-march=native");
#endif
    add_words(&command, build->tools.is_clang
                            ? "-fno-caret-diagnostics -fno-color-diagnostics"
                            : "-fno-diagnostics-show-caret -fdiagnostics-color=never");
    if (build->options.no_warnings)
        add_words(&command, "-w");
    return command;
}

wh_status whi_build_preprocess(whi_build *build, whi_text *preprocessed)
{
    const char *folder = build->folder.text;
    whi_words command = start_command(build);
    add_words(&command, "-E -dD -x c++ -Ulinux -Uunix -U_FORTIFY_SOURCE");
    if (build->options.fast_math)
        add_words(&command, "-D__USE_FAST_MATH__");
    if (build->is_watched)
        add_words(&command, "-DWHI_WATCHED");
    if (build->tools.portable_fibers)
        add_words(&command, "-DWHI_PORTABLE_FIBERS");
    /* Wherry's stand-ins come before a toolkit that the user's options may name. */
    whi_words_printf(&command, "-I%s/include", folder);
    whi_words_add_all(&command, "-I", &build->options.include_dirs);
    whi_words_printf(&command, "-I%s", folder);
    whi_words_printf(&command, "%s/source/unit.cu", folder);
    return run(build, &command, "unit.ii", preprocessed);
}

/* The source should decide which multiply-adds are fused, and not the optimiser, so that a watched
 * build rounds alike. Before 14 gcc cannot do that, but can leave out its rule for AMD's loops. */
static const char *contraction(const whi_build *build)
{
    if (build->options.fmad == WHI_OFF)
        return "-ffp-contract=off";
    return build->gcc_version && build->gcc_version < 14
               ? "-ffp-contract=fast --param=avoid-fma-max-bits=0"
               : "-ffp-contract=on";
}

/* Each access is to be seen as the source has it: not widened to a vector, nor made ahead of the
 * test that guards it. */
static void add_instrumentation(const whi_build *build, whi_words *command)
{
    add_words(command, "-fsanitize=thread -gdwarf-4 -fno-plt -fno-omit-frame-pointer -gz=none");
    add_words(command, build->tools.is_clang
                           ? "-gline-tables-only -fno-vectorize -fno-slp-vectorize "
                             "-mllvm -tsan-instrument-func-entry-exit=0 "
                             "-mllvm -tsan-distinguish-volatile"
                           : "-g1 -fno-hoist-adjacent-loads -fno-move-loop-stores "
                             "-fno-optimize-sibling-calls -Wno-tsan "
                             "-fno-builtin-memcpy -fno-builtin-memmove -fno-builtin-memset "
                             "--param=tsan-instrument-func-entry-exit=0 "
                             "--param=tsan-distinguish-volatile=1");
    whi_words_printf(command, "-fdebug-prefix-map=%s=<wherry>", build->folder.text);
}

static whi_words compile_command(const whi_build *build)
{
    const whi_options *options = &build->options;
    whi_words command = start_command(build);
    add_words(&command, "-c -pipe -fvisibility=hidden -ffunction-sections -fdata-sections "
                        "-fno-strict-aliasing -fno-trapping-math -fno-threadsafe-statics "
                        "-fno-delete-null-pointer-checks -fno-stack-protector "
                        "-fno-asynchronous-unwind-tables -Wno-narrowing -Wno-attributes");
#ifdef __x86_64__
    add_words(&command, "-fstack-clash-protection -fcf-protection=none");
#else
    if (build->gcc_version) /* which would count on a guard of 64 KiB */
        add_words(&command,
                  "-fstack-clash-protection --param=stack-clash-protection-guard-size=12");
    if (build->clang_version >= 18)
        add_words(&command, "-fstack-clash-protection");
#endif
    add_words(
        &command,
        build->tools.is_clang
            ? "-Xclang -undef -fno-temp-file -fno-strict-float-cast-overflow -fno-strict-return "
              "-Wno-unused-value "
              "-Wno-inline-new-delete -Wno-return-type-c-linkage -Wno-pass-failed "
              "-Wno-extern-c-compat -Wno-parentheses-equality -Wno-unused-command-line-argument"
            : "-fno-gnu-unique -fno-isolate-erroneous-paths-dereference -Wno-psabi "
              "-Wno-builtin-declaration-mismatch -Wno-subobject-linkage -Wno-switch-unreachable");
    /* Programs pass variables that only some lanes have set, as to a shuffle from one lane. */
    if (build->clang_version >= 14)
        add_words(&command, build->clang_version == 14 ? "-Xclang -disable-noundef-analysis"
                                                       : "-Xclang -no-enable-noundef-analysis");
    /* Without this, gcc 12 has vectorised several 64-bit sums of bytes to half their value. */
    if (build->gcc_version == 12)
        add_words(&command, "-fwrapv");
    add_words(&command, contraction(build));
    if (options->precise_division == WHI_OFF ||
        (options->fast_math && options->precise_division == WHI_UNSET))
        add_words(&command, "-freciprocal-math");
    if (build->is_watched)
        add_instrumentation(build, &command);
    if (options->debug || options->line_info)
        add_words(&command, "-g");
    if (options->warnings_are_errors)
        add_words(&command, "-Werror");
    add_words(&command, "-x c++-cpp-output - -o " WHI_PROCESS_PRODUCT);
    return command;
}

static _Atomic long last_version;

/* Before any compile, from a path such as /usr/lib/llvm-14/bin/clang or /usr/bin/g++-12. */
static long likely_version(const whi_toolchain *tools)
{
    whi_path real;
    if (last_version || !realpath(tools->compiler.text, real.text))
        return last_version;
    const char *dash = strrchr(real.text, '-');
    return dash ? strtol(dash + 1, NULL, 10) : 0;
}

static wh_status start(const whi_words *command, whi_process *process)
{
    WHI_TRY(whi_words_check(command));
    return whi_standby_take(command, process) ? WH_OK
                                              : whi_process_start(whi_words_list(command), process);
}

void whi_build_start_early(whi_build *build)
{
    *(build->tools.is_clang ? &build->clang_version : &build->gcc_version) =
        likely_version(&build->tools);
    build->early_command = compile_command(build);
    if (start(&build->early_command, &build->early) != WH_OK)
        whi_words_free(&build->early_command);
}

void whi_build_stop(whi_build *build)
{
    if (build->early_command.count)
        whi_process_dismiss(&build->early);
    whi_words_free(&build->early_command);
}

static wh_status compile_by(whi_build *build, const whi_words *command, const whi_text *source,
                            whi_text *object)
{
    bool is_first = !atomic_exchange(&last_version, build->clang_version + build->gcc_version);
    whi_process process = build->early;
    if (build->early_command.count && whi_words_are_same(command, &build->early_command)) {
        whi_words_free(&build->early_command);
    } else {
        whi_build_stop(build);
        WHI_TRY(start(command, &process));
    }
    /* gcc starts quickly, and a watched build's command names its folder. */
    if (!is_first && build->tools.is_clang && !build->is_watched && whi_worker_count() > 1)
        whi_standby_post(command);

    int exit_code = 0;
    whi_text_truncate(&build->messages, 0);
    whi_text_truncate(object, 0);
    WHI_TRY(whi_process_finish(&process, source, &build->messages, object, &exit_code));
    /* gcc leaves an object even when it fails, but not one with the table of kernels. */
    const char table[] = "whi_module";
    return judge(command, exit_code,
                 memmem(whi_text_string(object), object->size, table, sizeof table));
}

wh_status whi_build_compile(whi_build *build, const whi_text *source, whi_text *object)
{
    whi_words command = compile_command(build);
    wh_status status = compile_by(build, &command, source, object);
    whi_words_free(&command);
    return status;
}

/* Which libraries an object needs, from the fewest. */
typedef enum needs { NEEDS_NONE, NEEDS_MATH, NEEDS_MORE } needs;

static needs needs_of_symbol(const char *name, void *math)
{
    static const char *const always_there[] = {
        "_GLOBAL_OFFSET_TABLE_", "__tls_get_addr", "memcpy", "memmove", "memset", "swapcontext"};
    for (size_t i = 0; i < WHI_COUNT(always_there); i++)
        if (strcmp(name, always_there[i]) == 0)
            return NEEDS_NONE;
    return math && dlsym(math, name) ? NEEDS_MATH : NEEDS_MORE;
}

/* The linker alone, with few libraries to read, takes a tenth of the time that the compiler takes
 * to run it. */
static bool start_quick_link(const whi_elf *object, whi_words *command)
{
    void *math = dlopen("libm.so.6", RTLD_LAZY);
    struct link_map *math_file = NULL;
    needs most = math && dlinfo(math, RTLD_DI_LINKMAP, &math_file) == 0 ? NEEDS_NONE : NEEDS_MORE;
    whi_elf_symbol symbol;
    for (uint32_t i = 1; whi_elf_symbol_at(object, i, &symbol); i++)
        if (symbol.section == SHN_UNDEF && !whi_is_sanitizer_hook(symbol.name))
            most = (needs)whi_max(most, needs_of_symbol(symbol.name, math));

    whi_path linker;
    bool is_quick = most != NEEDS_MORE && whi_process_find("ld", &linker);
    if (is_quick) {
        whi_words_add(command, linker.text);
        add_words(command, "-z norelro -z separate-code -z noexecstack");
        if (most == NEEDS_MATH && math_file)
            whi_words_add(command, math_file->l_name);
    }
    if (math)
        dlclose(math);
    return is_quick;
}

wh_status whi_build_link(whi_build *build, const whi_text *object, whi_text *library)
{
    whi_elf elf;
    WHI_TRY(whi_elf_open(object->data, object->size, &elf));
    WHI_TRY(whi_build_write(build, "unit.o", object));
    whi_words command = {0};
    bool is_quick = start_quick_link(&elf, &command);
    if (!is_quick)
        whi_words_add(&command, build->tools.compiler.text);
    whi_words_add(&command, "-shared");
    whi_words_printf(&command, "%s/unit.o", build->folder.text);
    if (!is_quick)
        add_words(&command, "-lm -Wl,-z,norelro,-z,separate-code,-z,noexecstack,--no-undefined");
    return run(build, &command, "unit.so", library);
}
