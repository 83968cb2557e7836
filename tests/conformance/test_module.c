#include "suite.h"

#include <ftw.h>
#include <sys/stat.h>
#include <time.h>

static uint32_t result_of(wh_module *module, const char *name)
{
    wh_ptr word = zero_word();
    OK(wh_launch(stream, kernel_of(module, name), ONE_THREAD, word));
    return read_word(word);
}

static wh_binary *binary_of(const char *source, const wh_compile_options *options)
{
    wh_binary *binary = NULL;
    OK(wh_binary_compile(device->target, source, options, &binary));
    return KEEP(binary);
}

static wh_module *load(const void *image, size_t size)
{
    wh_module *module = NULL;
    OK(wh_module_load(context, image, size, &module));
    return KEEP(module);
}

static wh_ptr global(wh_module *module, const char *name, size_t size)
{
    wh_buffer *buffer = NULL;
    OK(wh_module_global(module, name, &buffer));
    assert_int_equal(wh_buffer_size(KEEP(buffer)), size);
    return wh_at(buffer, 0);
}

TEST(a_kernel_describes_its_parameters)
{
    opencl_lacks("CUDA's layout of arguments");
    wh_kernel *mixed = KEEP(wh_kernel_retain(kernel("take_mixed")));
    assert_ptr_equal(wh_kernel_module(mixed), KEEP(wh_module_retain(shared_module())));
    assert_ptr_equal(wh_module_context(shared_module()), context);
    const wh_param expected[] = {
        {WH_PARAM_SIGNED, 1, 0, "a"},   {WH_PARAM_FLOAT, 8, 8, "b"},
        {WH_PARAM_SIGNED, 2, 16, "c"},  {WH_PARAM_STRUCT, 16, 32, "d"},
        {WH_PARAM_STRUCT, 7, 48, "e"},  {WH_PARAM_STRUCT, 24, 56, "f"},
        {WH_PARAM_STRUCT, 12, 80, "g"}, {WH_PARAM_POINTER, 8, 96, "out"},
    };
    const wh_kernel_info *info = wh_kernel_describe(mixed);
    assert_string_equal(info->name, "take_mixed");
    assert_int_equal(info->param_count, COUNT(expected));
    for (size_t i = 0; i < COUNT(expected); i++) {
        assert_int_equal(info->params[i].kind, expected[i].kind);
        assert_int_equal(info->params[i].size, expected[i].size);
        assert_int_equal(info->params[i].offset, expected[i].offset);
        assert_string_equal(info->params[i].name, expected[i].name);
    }
    assert_int_equal(info->registers > 0, on_cuda());
    assert_int_equal(wh_kernel_describe(kernel("take_bool"))->params[1].kind, WH_PARAM_BOOL);
    assert_int_equal(wh_kernel_describe(kernel("take_u64"))->params[1].kind, WH_PARAM_UNSIGNED);
    assert_int_equal(wh_kernel_describe(kernel("tick"))->param_count, 0);
}

TEST(a_name_that_is_not_there_is_an_error)
{
    wh_kernel *found = kernel("tick");
    wh_buffer *buffer = zero_word().buffer;
    FAILS_SAYING(WH_ERROR_NOT_FOUND, wh_module_kernel(shared_module(), "tock", &found), "tock");
    FAILS_SAYING(on_opencl() ? WH_ERROR_UNSUPPORTED : WH_ERROR_NOT_FOUND,
                 wh_module_global(shared_module(), "tocks", &buffer),
                 on_opencl() ? "variables" : "tocks");
    assert_true(!found && !buffer);
    FAILS(WH_ERROR_NOT_FOUND, wh_module_kernel(shared_module(), "ticks", &found));
    FAILS(WH_ERROR_NOT_FOUND, wh_module_kernel(shared_module(), "wait_for", &found));
}

TEST(globals_start_as_written_and_belong_to_one_module)
{
    opencl_lacks("variables that the host can reach");
    wh_module *first = compile(kernels_source(), kernels_options()),
              *second = compile(kernels_source(), kernels_options());
    wh_ptr ticks = global(first, "ticks", 4);
    assert_int_equal(read_word(ticks), 40);
    OK(wh_launch(stream, kernel_of(first, "tick"), ONE_THREAD));
    assert_int_equal(read_word(ticks), 41);
    OK(append_digit(stream, wh_address(address_of(ticks, WH_EXPOSURE_ADDRESS)), 5));
    OK(wh_launch(stream, kernel_of(first, "tick"), ONE_THREAD));
    assert_int_equal(read_word(ticks), 416);
    assert_int_equal(read_word(global(second, "ticks", 4)), 40);
    FAILS(WH_ERROR_VALUE, wh_fill(stream, ticks, "", 1, 5));
}

TEST(constants_are_written_in_stream_order)
{
    opencl_lacks("variables that the host can reach");
    wh_module *module = compile(kernels_source(), kernels_options());
    wh_kernel *weigh = kernel_of(module, "weigh");
    wh_ptr weights = global(module, "weights", 16);
    wh_ptr values = device_copy_of((float[]){1, 1, 1, 1}, 16);
    OK(wh_launch(stream, weigh, wh_cover(4, 4), values));
    OK(wh_upload(stream, plus(weights, 4), (float[]){10, 100}, 8));
    OK(wh_launch(stream, weigh, wh_cover(4, 4), values));
    SAME_BYTES(read_back(values, 16), ((float[]){1, 20, 300, 16}), 16);
}

TEST(cpp_kernels_and_globals_are_found_by_their_source_names)
{
    opencl_lacks("C++");
    const char *source =
        "#include <stdint.h>\n"
        "#warning \"mind the gap\"\n"
        "__global__ void plain(uint32_t *out) { *out = ANSWER; }\n"
        "namespace image {\n"
        "__device__ int radius = 2;\n"
        "__global__ void blur(int *out) { *out = radius; }\n"
        "}\n"
        "template <class T> __global__ void size(int *out) { *out = sizeof(T); }\n";
    wh_module *module = compile(
        source, WH_OPTIONS(wh_compile_options,
                           .options = (const char *[]){"-DANSWER=42", "-use_fast_math", NULL},
                           .instances = (const char *[]){"size<short>", "size<double>", NULL}));
    assert_int_equal(result_of(module, "plain"), 42);
    assert_int_equal(result_of(module, "_Z5plainPj"), 42);
    assert_int_equal(result_of(module, "image::blur"), 2);
    assert_int_equal(result_of(module, "size<short>"), 2);
    assert_int_equal(result_of(module, "size<double>"), 8);
    assert_int_equal(read_word(global(module, "image::radius", 4)), 2);
    assert_non_null(strstr(wh_module_log(module), "mind the gap"));
    assert_string_equal(wh_module_log(shared_module()), "");
}

TEST(a_compile_error_names_the_file_the_line_and_the_cause)
{
    const char *source = on_opencl()
                             ? "kernel void broken(global int *out)\n{\n    *out = undeclared;\n}\n"
                             : "__global__ void broken(int *out)\n{\n    *out = undeclared;\n}\n";
    const wh_compile_options named = {sizeof named, kernels_options()->flags, "broken.cu"};
    wh_module *module = (wh_module *)&module;
    FAILS_SAYING(WH_ERROR_COMPILE, wh_module_compile(context, source, &named, &module),
                 on_cuda()     ? "broken.cu(3)"
                 : on_opencl() ? ":3:"
                               : "broken.cu:3",
                 "undeclared");
    assert_null(module);
    wh_binary *binary = (wh_binary *)&binary;
    FAILS_SAYING(WH_ERROR_VALUE, wh_binary_compile("abacus", source, NULL, &binary), "abacus");
    assert_null(binary);
}

TEST(a_binary_loads_with_its_signatures_from_a_copy_of_its_data)
{
    wh_binary *binary = KEEP(wh_binary_retain(binary_of(kernels_source(), kernels_options())));
    assert_string_equal(wh_binary_log(binary), wh_module_log(shared_module()));
    size_t size = wh_binary_size(binary);
    void *image = memcpy(host_memory(size), wh_binary_data(binary), size);
    wh_module *module = load(image, size);
    memset(image, 0, size);

    wh_ptr out = device_memory(4);
    OK(wh_launch(stream, kernel_of(module, "take_f32"), ONE_THREAD, out, 3));
    SAME_BYTES(read_back(out, 4), &(float){3}, 4);
    if (!on_opencl())
        assert_int_equal(read_word(global(module, "ticks", 4)), 40);
}

TEST(what_is_no_module_is_refused)
{
    wh_module *module = (wh_module *)&module;
    assert_int_not_equal(wh_module_load(context, "not a module", 12, &module), WH_OK);
    assert_null(module);
    if (on_opencl())
        FAILS_SAYING(WH_ERROR_VALUE,
                     wh_module_load(context,
                                    wh_binary_data(binary_of(kernels_source(), kernels_options())),
                                    100, &module),
                     "damaged");
    assert_int_not_equal(wh_module_load(context, random_bytes(4096, 1), 4096, &module), WH_OK);
    FAILS(WH_ERROR_VALUE, wh_module_load(context, NULL, 0, &module));
}

TEST(ptx_from_elsewhere_takes_each_argument_as_its_own_type)
{
    static const char ptx[] = ".version 7.0\n.target sm_50\n.address_size 64\n"
                              ".visible .entry put(.param .u32 value, .param .u64 out)\n{\n"
                              "  .reg .b32 %v;\n  .reg .b64 %p;\n"
                              "  ld.param.u32 %v, [value];\n  ld.param.u64 %p, [out];\n"
                              "  st.u32 [%p], %v;\n  ret;\n}\n";
    if (!on_cuda()) {
        wh_module *module = NULL;
        FAILS_SAYING(WH_ERROR_UNSUPPORTED, wh_module_load(context, ptx, sizeof ptx - 1, &module),
                     "PTX");
        unsupported("PTX");
    }
    wh_kernel *put = kernel_of(load(ptx, sizeof ptx - 1), "put");
    wh_ptr out = device_memory(4);
    OK(wh_launch(stream, put, ONE_THREAD, -2, out));
    assert_int_equal(read_word(out), 0xFFFFFFFE);
    OK(wh_launch(stream, put, ONE_THREAD, 1.0F, out));
    assert_int_equal(read_word(out), 0x3F800000);
    FAILS_SAYING(WH_ERROR_TYPE, wh_launch(stream, put, ONE_THREAD, 1), "put");
    FAILS_SAYING(WH_ERROR_TYPE, wh_launch(stream, put, ONE_THREAD, out, out), "put");
}

TEST(source_compiles_to_a_cubin_or_to_ptx)
{
    if (!on_cuda())
        unsupported("cubins and PTX");
    const char *source = "extern \"C\" __global__ void five(int *out) { *out = 5; }";
    wh_binary *cubin = binary_of(source, NULL);
    wh_binary *ptx = binary_of(source, WH_OPTIONS(wh_compile_options, .flags = WH_COMPILE_TO_PTX));
    SAME_BYTES(wh_binary_data(cubin), "\177ELF", 4);
    assert_non_null(memmem(wh_binary_data(ptx), wh_binary_size(ptx), ".entry five", 11));
    assert_int_equal(result_of(load(wh_binary_data(cubin), wh_binary_size(cubin)), "five"), 5);
    assert_int_equal(result_of(load(wh_binary_data(ptx), wh_binary_size(ptx)), "five"), 5);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static void write_header(const char *folder, const char *text)
{
    char path[256];
    snprintf(path, sizeof path, "%s/answer.h", folder);
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
}

TEST(the_cache_serves_the_same_source_until_an_included_file_changes)
{
    const char *source =
        on_opencl() ? "#include \"answer.h\"\nkernel void tell(global int *out) { *out = ANSWER; }"
                    : "#include \"answer.h\"\n__global__ void tell(int *out) { *out = ANSWER; }";
    char folder[] = "/tmp/wherry-conformance-XXXXXX";
    assert_non_null(mkdtemp(folder));
    wh_compile_options options = {sizeof options, .cache_dir = folder,
                                  .include_dirs = (const char *[]){folder, NULL}};
    write_header(folder, "#define ANSWER 1\n");
    assert_false(wh_binary_was_cached(binary_of(source, &options)));
    assert_true(wh_binary_was_cached(binary_of(source, &options)));
    assert_int_equal(result_of(compile(source, &options), "tell"), 1);
    write_header(folder, "#define ANSWER 2\n");
    assert_int_equal(result_of(compile(source, &options), "tell"), 2);
    options.flags = WH_COMPILE_NO_CACHE;
    assert_false(wh_binary_was_cached(binary_of(source, &options)));
    assert_int_equal(nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
}

static int entries;

static int count_entry(const char *path, const struct stat *status, int type)
{
    (void)path;
    /* Writing an entry anew gives it another inode. */
    entries += type == FTW_F && status->st_size > 100 ? (int)(status->st_ino % 100000) + 1 : 0;
    return 0;
}

static int fingerprint(const char *folder)
{
    entries = 0;
    assert_int_equal(ftw(folder, count_entry, 8), 0);
    return entries;
}

OPENCL_TEST(the_cache_keeps_warnings)
{
    char source[128];
    /* A driver gives no warnings for a source that its own cache knows. */
    snprintf(source, sizeof source,
             "#warning \"mind the gap\"\nkernel void k(global long *x) { *x = %ld; }",
             (long)time(NULL));
    char folder[] = "/tmp/wherry-conformance-XXXXXX";
    const wh_compile_options options = {sizeof options, .cache_dir = mkdtemp(folder)};
    const char *fresh = wh_module_log(compile(source, &options));
    int stored = fingerprint(folder);
    assert_string_equal(wh_module_log(compile(source, &options)), fresh);
    assert_true(stored && fingerprint(folder) == stored);
    assert_int_equal(nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
    if (!*fresh && strstr(device->name, "NVIDIA"))
        unsupported("warnings, which NVIDIA's compiler has stopped giving in this process");
    assert_non_null(strstr(fresh, "mind the gap"));
}

OPENCL_TEST(the_cache_keeps_probed_types_and_notices_an_edited_header)
{
    const char *source = "#include \"answer.h\"\n"
                         "kernel void tell(global int *out, number given) { *out = given + MORE; }";
    char folder[] = "/tmp/wherry conformance XXXXXX", cache[64];
    assert_non_null(mkdtemp(folder));
    snprintf(cache, sizeof cache, "%s/cache", folder);
    wh_compile_options options = {sizeof options, .cache_dir = cache,
                                  .options = (const char *[]){"-DMORE=1 + 2", NULL},
                                  .include_dirs = (const char *[]){folder, NULL}};
    const char *headers[] = {"typedef float number;\n", "typedef float number;\n",
                             "typedef short number;\n"};
    int before = 0;
    for (size_t i = 0; i < COUNT(headers); i++) {
        write_header(folder, headers[i]);
        wh_module *module = compile(source, &options);
        wh_kernel *tell = kernel_of(module, "tell");
        wh_ptr word = zero_word();
        OK(wh_launch(stream, tell, ONE_THREAD, word, 4L));
        assert_int_equal(read_word(word), 7);
        assert_int_equal(wh_kernel_describe(tell)->params[1].size, i < 2 ? 4 : 2);
        assert_int_equal(fingerprint(cache) == before, i == 1);
        before = fingerprint(cache);
    }
    assert_int_equal(nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
}
