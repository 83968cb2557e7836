#include "faults.h"

#include "backend/cpu/exec/binary.h"
#include "backend/cpu/exec/preprocess.h"
#include "backend/cuda/diagnosis.h"
#include "backend/cuda/manifest.h"
#include "backend/opencl/opencl.h"
#include "base/hash.h"
#include "base/lines.h"
#include "core/cache.h"
#include "source/cpu/macros.h"
#include "source/cpu/translate.h"
#include "source/kernels.h"

#include <glob.h>

static const char *const none[] = {NULL};

static const char small_program[] =
    "#define TILE 32\n"
    "texture<float, 2> picture;\n"
    "namespace tables { __constant__ float gain[4]; }\n"
    "struct pair { int a; float b; };\n"
    "template <class T> __device__ T twice(T x) { return x + x; }\n"
    "__global__ void sum(float *out, const float *__restrict__ in, pair p, int n = 3)\n"
    "{\n"
    "    __shared__ float part[TILE];\n"
    "    extern __shared__ int rest[];\n"
    "    float own = 0;\n"
    "    for (int i = threadIdx.x; i < n; i += blockDim.x) own += twice(in[i]) * tables::gain[1];\n"
    "    part[threadIdx.x] = saturate(own) + p.b + tex2D(picture, 1.f, 2.f);\n"
    "    for (int s = TILE / 2; s > 0; s /= 2) {\n"
    "        __syncthreads();\n"
    "        if (threadIdx.x < s) part[threadIdx.x] += part[threadIdx.x + s];\n"
    "    }\n"
    "    if (!threadIdx.x) out[blockIdx.x] = part[0] + rest[0];\n"
    "}\n";

static const char *const programs[] = {"cpu/fission.cu",          "cpu/strides.cu",
                                       "cpu/threads.cu",          "corpus/kernels/language.cu",
                                       "corpus/kernels/warps.cu", "corpus/kernels/barriers.cu"};

enum { PROGRAM_COUNT = 1 + WHI_COUNT(programs) };

static void write_program(uint32_t number, whi_text *sample)
{
    whi_path path;
    if (!number) {
        whi_text_add(sample, small_program);
        return;
    }
    assert_ok(whi_path_set(&path, TESTS_FOLDER "/%s", programs[number - 1]));
    assert_ok(whi_file_read(path.text, sample));
}

static whi_compile_job job_for(const char *source)
{
    return (whi_compile_job){
        "sm_90",
        source,
        {.name = "k.cu", .options = none, .include_dirs = none, .instances = none}};
}

static void add_words(whi_text *found, const whi_words *words)
{
    for (size_t i = 0; i < words->count; i++)
        whi_text_printf(found, "%s\n", words->at[i]);
}

static wh_status read_tokens(whi_text *input, whi_text *found)
{
    whi_tokens tokens;
    whi_kernel_site site;
    whi_source_mend_line_ends(input);
    WHI_TRY(whi_tokenize(input->data, input->size, &tokens));
    for (uint32_t i = 0; i < tokens.count; i++) {
        const whi_token *token = &tokens.at[i];
        assert_true(token->offset + token->size <= token[1].offset);
        assert_true(token->match == WHI_NO_TOKEN || token->match < tokens.count);
    }
    for (uint32_t cursor = 0; whi_kernels_next(&tokens, NULL, &cursor, &site);)
        for (whi_parameter each = {0}; whi_kernels_next_parameter(&tokens, &site, &each);)
            whi_tokens_spell(&tokens, each.first, each.end, found);
    whi_tokens_free(&tokens);
    return WH_OK;
}

const reader tokens_reader = {read_tokens, write_program, PROGRAM_COUNT, .rounds = 200};

static void write_options(uint32_t number, whi_text *sample)
{
    (void)number;
    whi_text_add(sample,
                 "-DA=f(1,2),B -I a\\,b -include c.h -std=c++17 -Xcompiler -DX,-O2 -fmad=false "
                 "-gencode arch=compute_90,code=sm_90 -Xptxas -v -maxrregcount=32 -lm -L.");
}

static wh_status read_options(whi_text *input, whi_text *found)
{
    whi_words words = {0};
    whi_options options = {0};
    whi_words_split(&words, input->data, " ");
    wh_compile_options given = job_for("").options;
    given.options = whi_words_list(&words);
    wh_status status = words.failed ? whi_out_of_memory() : whi_options_parse(&given, &options);
    const whi_words *lists[] = {&options.macros, &options.include_dirs, &options.pre_includes,
                                &options.ptxas,  &options.host,         &options.gpu};
    for (size_t i = 0; i < WHI_COUNT(lists); i++)
        add_words(found, lists[i]);
    whi_options_free(&options);
    whi_words_free(&words);
    return status;
}

const reader options_reader = {read_options, write_options, 1, .rounds = 1000};

/* Rewrites the source, or else tidies `log`. */
static wh_status with_cuda_plan(const char *source, const char *log, whi_text *found)
{
    whi_compile_job job = job_for(source);
    job.options.flags = WH_COMPILE_EXTERN_C;
    whi_options options = {0};
    whi_sources sources;
    whi_cuda_unit unit = {0};
    whi_unit_plan plan = {&job, &options, &sources, .trusts_scan = true};
    wh_status status = whi_sources_gather(source, &options, &sources);
    if (status == WH_OK && log) {
        whi_diagnosis_tidy(log, &plan, found);
        whi_text_printf(found, "%d", whi_diagnosis_suspects_scan(log));
    } else if (status == WH_OK) {
        status = whi_cuda_unit_build(&plan, &unit);
        whi_text_add(found, whi_text_string(&unit.main));
        add_words(found, &unit.names);
    }
    whi_cuda_unit_free(&unit);
    whi_sources_free(&sources);
    return status;
}

static wh_status rewrite_for_cuda(whi_text *input, whi_text *found)
{
    return with_cuda_plan(input->data, NULL, found);
}

const reader cuda_rewriter_reader = {rewrite_for_cuda, write_program, PROGRAM_COUNT, .rounds = 100};

static void write_messages(uint32_t number, whi_text *sample)
{
    (void)number;
    whi_text_add(sample, "k.cu(7): error: identifier \"x\" is undefined\n  { x = 1; }\n    ^\n\n"
                         "k.cu(10): warning #177-D: variable \"own\" was never referenced\n"
                         "1 error detected in the compilation of \"" WHI_UNIT_MAIN "\".\n");
}

static wh_status read_messages(whi_text *input, whi_text *found)
{
    return with_cuda_plan(small_program, input->data, found);
}

const reader cuda_messages_reader = {read_messages, write_messages, 1, .rounds = 300};

static wh_status expand_macros(whi_text *input, whi_text *found)
{
    bool is_plain = whi_expand_plain_macros(input, " M_PI ", found);
    /* Without memory it leaves the source to the real preprocessor. */
    return is_plain
               ? WH_OK
               : whi_fail(failure_disarm() ? WH_ERROR_MEMORY : WH_ERROR_UNSUPPORTED, "not plain");
}

const reader plain_macros_reader = {expand_macros, write_program, 1, .rounds = 500};

/* The device library is most of a real unit, and none of the user's doing. This stands in for it.
 */
static void write_preprocessed(uint32_t number, whi_text *sample)
{
    whi_text_add(sample, "# 1 \"/own/prelude.h\"\n"
                         "void whi_wait(int);\n"
                         "inline void __syncthreads() { whi_wait(1); }\n"
                         "inline int __shfl_sync(int, int v, int) { whi_wait(1); return v; }\n"
                         "# 1 \"k.cu\"\n");
    write_program(number, sample);
}

static wh_status rewrite_for_cpu(whi_text *input, whi_text *found)
{
    whi_translation translation = {"/own", LIST("twice<int>"), .may_rewrite = true};
    WHI_TRY(whi_translate(input, &translation, found));
    whi_text_printf(found, "%u", translation.rewritten);
    return WH_OK;
}

const reader cpu_rewriter_reader = {rewrite_for_cpu, write_preprocessed, PROGRAM_COUNT,
                                    .rounds = 70};

static void write_binary(const char *target, unsigned flags, whi_text *sample)
{
    wh_binary *binary = NULL;
    const char *const *options = strcmp(target, "cpu") == 0 ? LIST("-lineinfo") : none;
    const char *source = "__device__ int count;\n"
                         "__global__ void k(float *x, char c) { __shared__ int s; s = c; "
                         "__syncthreads(); printf(\"%d\", s); x[count] = s; }\n";
    assert_ok(wh_binary_compile(target, source,
                                WH_OPTIONS(wh_compile_options, .flags = flags, .options = options),
                                &binary));
    whi_text_append(sample, wh_binary_data(binary), wh_binary_size(binary));
    wh_binary_release(binary);
}

static void write_ptx(uint32_t number, whi_text *sample)
{
    (void)number;
    write_binary("sm_90", WH_COMPILE_TO_PTX, sample);
}

static void write_cubin(uint32_t number, whi_text *sample)
{
    (void)number;
    write_binary("sm_90", 0, sample);
}

static void add_params(whi_text *found, const wh_param *params, uint32_t count)
{
    for (uint32_t i = 0; i < whi_min(count, 8); i++)
        whi_text_printf(found, "%d %u %s\n", params[i].kind, params[i].size,
                        params[i].name ? params[i].name : "");
}

static wh_status read_manifest(whi_text *input, whi_text *found)
{
    whi_manifest manifest;
    wh_status status = whi_manifest_read(input->data, input->size, &manifest);
    for (size_t i = 0; status == WH_OK && i < manifest.kernels.count; i++)
        add_params(found, manifest.signatures[i].params, manifest.signatures[i].count);
    add_words(found, &manifest.globals);
    if (status == WH_OK)
        status = whi_manifest_find_kernel(&manifest, "k", &(size_t){0});
    whi_manifest_free(&manifest);
    return status;
}

const reader ptx_reader = {read_manifest, write_ptx, 1, .rounds = 500};
const reader cubin_reader = {read_manifest, write_cubin, 1, true, 3000};

static void write_library(uint32_t number, whi_text *sample)
{
    (void)number;
    write_binary("cpu", 0, sample);
    size_t head = sizeof(whi_cpu_binary) + sizeof(uint32_t);
    memmove(sample->data, sample->data + head, sample->size - head);
    whi_text_truncate(sample, sample->size - head);
}

/* Damage spread over the whole file would rarely meet the line table, so that gets some more. */
static wh_status read_object(whi_text *input, whi_text *found)
{
    whi_elf elf;
    whi_elf_section lines;
    WHI_TRY(whi_elf_open(input->data, input->size, &elf));
    uint64_t hash = whi_hash(input->data, input->size, 0);
    if (hash % 2 && whi_elf_find_section(&elf, ".debug_line", &lines) && lines.data && lines.size)
        ((char *)lines.data)[(hash >> 16) % whi_min(lines.size, hash & 2 ? 128 : SIZE_MAX)] =
            (char)(hash >> 8);

    whi_elf_symbol symbol, function;
    whi_source_line place;
    for (uint32_t i = 0, looked_up = 0; whi_elf_symbol_at(&elf, i, &symbol); i++) {
        const unsigned char *data = whi_elf_symbol_data(&elf, &symbol);
        if (data)
            whi_text_append(found, data, symbol.size);
        if (symbol.type == STT_FUNC && looked_up++ < 2 &&
            whi_function_at(&elf, symbol.value, &function) &&
            whi_line_at(&elf, symbol.value, NULL, &place))
            whi_text_printf(found, "%s %s:%u\n", function.name, place.file.text, place.line);
    }
    return whi_cpu_measure_shared(&elf, found);
}

const reader host_object_reader = {read_object, write_library, 1, true, 1000};

/* A driver that reads all of each binary that it is given, and builds anything. */
static cl_program take_binaries(cl_context context, cl_uint count, const cl_device_id *devices,
                                const size_t *sizes, const unsigned char **binaries, cl_int *each,
                                cl_int *result)
{
    (void)context, (void)devices, (void)each;
    for (cl_uint i = 0; i < count; i++)
        *result = whi_hash(binaries[i], sizes[i], 0) ? CL_SUCCESS : CL_INVALID_VALUE;
    return NULL;
}

static cl_program take_source(cl_context context, cl_uint count, const char **texts,
                              const size_t *sizes, cl_int *result)
{
    (void)context, (void)count, (void)sizes;
    *result = strlen(texts[0]) + strlen(texts[1]) ? CL_SUCCESS : CL_INVALID_VALUE;
    return NULL;
}

static void write_opencl_image(uint32_t number, whi_text *sample)
{
    const uint32_t head[] = {number, 2};
    const size_t sizes[] = {5, 3};
    whi_text_add(sample, "WherryCL");
    whi_text_append(sample, head, sizeof head);
    whi_text_append(sample, sizes, sizeof sizes);
    whi_text_append(sample, "code\0-w", 8);
    whi_text_printf(sample, "other\nk %d 8 :x %d 4 :n\n", WH_PARAM_POINTER, WH_PARAM_FLOAT);
}

static wh_status read_opencl_image(whi_text *input, whi_text *found)
{
    whi_cl.program_from_binary = take_binaries;
    whi_cl.program_from_source = take_source;
    const whi_cl_context context = {.devices = (cl_device_id[2]){0}, .device_count = 2};
    const char *signatures = NULL;
    WHI_TRY(whi_cl_binary_build(&context, input->data, input->size, &(cl_program){0}, &signatures));
    whi_cl_kernel kernel = {0};
    int count = 0;
    wh_status status = whi_cl_signature_read(signatures, "k", &kernel, &count);
    if (status == WH_OK)
        add_params(found, kernel.params, (uint32_t)count);
    free(kernel.params);
    whi_text_free(&kernel.names);
    return status;
}

const reader opencl_image_reader = {read_opencl_image, write_opencl_image, 2, true, 3000};

static whi_cache cache;
static whi_path entry_path;
static const whi_text key = {"the key", 7};

static void write_entry(uint32_t number, whi_text *sample)
{
    (void)number;
    glob_t found = {0};
    assert_ok(whi_cache_open("cache", &cache));
    whi_cache_store(&cache, &key, &(whi_text){"an image of some length", 23},
                    &(whi_text){"log", 3});
    assert_int_equal(glob("cache/????????????????.wherry", 0, NULL, &found), 0);
    assert_ok(whi_path_set(&entry_path, "%s", found.gl_pathv[0]));
    assert_ok(whi_file_read(entry_path.text, sample));
    globfree(&found);
}

/* The checksum is mended, so that the damage gets past it. */
static wh_status read_entry(whi_text *input, whi_text *found)
{
    uint64_t checksum = 0;
    if (input->size >= sizeof checksum) {
        checksum = whi_hash(input->data + sizeof checksum, input->size - sizeof checksum, 0);
        memcpy(input->data, &checksum, sizeof checksum);
    }
    WHI_TRY(whi_file_write(entry_path.text, input->data, input->size));
    if (whi_cache_load(&cache, &key, found, found))
        return WH_OK;
    return whi_fail(failure_disarm() ? WH_ERROR_MEMORY : WH_ERROR_NOT_FOUND, "a miss");
}

const reader cache_entry_reader = {read_entry, write_entry, 1, true, 300};
