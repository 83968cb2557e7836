/* What OpenCL's kernels take, and SPIR-V. */
#include "suite.h"

OPENCL_TEST(typedefs_structs_and_enums_have_their_real_kinds_and_sizes)
{
    const wh_param expected[] = {{WH_PARAM_SIGNED, 1, 0, "a"},   {WH_PARAM_FLOAT, 4, 0, "b"},
                                 {WH_PARAM_UNSIGNED, 2, 0, "c"}, {WH_PARAM_STRUCT, 16, 0, "d"},
                                 {WH_PARAM_STRUCT, 7, 0, "e"},   {WH_PARAM_STRUCT, 24, 0, "f"},
                                 {WH_PARAM_STRUCT, 16, 0, "g"},  {WH_PARAM_UNSIGNED, 4, 0, "h"},
                                 {WH_PARAM_POINTER, 8, 0, "out"}};
    const wh_kernel_info *info = wh_kernel_describe(kernel("take_mixed"));
    assert_int_equal(info->param_count, COUNT(expected));
    for (size_t i = 0; i < COUNT(expected); i++) {
        assert_string_equal(info->params[i].name, expected[i].name);
        assert_int_equal(info->params[i].kind, expected[i].kind);
        assert_int_equal(info->params[i].size, expected[i].size);
    }
    FAILS(WH_ERROR_NOT_FOUND,
          wh_module_kernel(shared_module(), "wherry_probe_0_0", &(wh_kernel *){NULL}));
}

OPENCL_TEST(a_program_may_have_no_kernels)
{
    FAILS_SAYING(WH_ERROR_NOT_FOUND,
                 wh_module_kernel(compile("", NULL), "any", &(wh_kernel *){NULL}), "none");
}

OPENCL_TEST(arguments_are_converted_to_typedefs_and_checked_against_them)
{
    float four[4] = {4, 0, 0, 5}, expected[] = {1, 2.5F, 3, 4, 5, 6, 7, 8, 9, 10, 2};
    unsigned char seven[7] = {[6] = 6};
    struct {
        char tag;
        int64_t value;
        short count;
    } padded = {7, 8, 9};
    int three[4] = {0, 0, 10};
    wh_ptr out = device_memory(sizeof expected);
#define MIXED(b, c, f)                                                                             \
    wh_launch(stream, kernel("take_mixed"), ONE_THREAD, 1, b, c, WH_BYTES(four), WH_BYTES(seven),  \
              f, WH_BYTES(three), 2, out)
    OK(MIXED(2.5, 3, WH_BYTES(padded)));
    SAME_BYTES(read_back(out, sizeof expected), expected, sizeof expected);
    FAILS_SAYING(WH_ERROR_RANGE, MIXED(2.5, 65536, WH_BYTES(padded)), "(c)");
    FAILS_SAYING(WH_ERROR_TYPE, MIXED(2.5, 3.0, WH_BYTES(padded)), "(c)");
    FAILS_SAYING(WH_ERROR_TYPE, MIXED(2.5, 3, WH_BYTES(four)), "(f)", "24-byte");
}

OPENCL_TEST(a_pointer_takes_a_buffer_an_aligned_place_in_one_or_null)
{
    wh_kernel *take = kernel("take_pointer");
    uint32_t *words = random_bytes(4 * KIB, 1);
    wh_ptr out = zero_word(), data = device_copy_of(words, 4 * KIB);
    OK(wh_launch(stream, take, ONE_THREAD, out, plus(data, KIB)));
    assert_int_equal(read_word(out), words[KIB / 4]);
    OK(wh_launch(stream, take, ONE_THREAD, out, NULL));
    assert_int_equal(read_word(out), 0);
    OK(wh_launch(stream, take, ONE_THREAD, out, address_of(data, WH_EXPOSURE_ADDRESS)));
    assert_int_equal(read_word(out), words[0]);

    FAILS_SAYING(WH_ERROR_UNSUPPORTED, wh_launch(stream, take, ONE_THREAD, out, plus(data, 4)),
                 "given", "multiples");
    FAILS(WH_ERROR_TYPE, wh_launch(stream, kernel("take_u64"), ONE_THREAD, out, data));
    FAILS(WH_ERROR_UNSUPPORTED,
          wh_buffer_address(data.buffer, WH_EXPOSURE_LIBRARY, &(uint64_t){0}));
}

#define IMAGE(...) WH_OPTIONS(wh_image_options, __VA_ARGS__)

static wh_image *new_image(const wh_image_options *options)
{
    wh_image *image = NULL;
    if (!device->has_images)
        unsupported("images");
    OK(wh_image_create(context, options, &image));
    return image;
}

OPENCL_TEST(a_texture_serves_as_an_image_and_as_a_sampler)
{
    const struct {
        wh_sampling sampling;
        float x, expected;
    } cases[] = {
        {{{WH_ADDRESS_CLAMP}}, 1.5F, 20},
        {{{WH_ADDRESS_CLAMP}}, 9, 40},
        {{{WH_ADDRESS_BORDER, WH_ADDRESS_BORDER}}, 9, 0},
        {{.filter = WH_FILTER_LINEAR}, 1, 15},
        {{{WH_ADDRESS_WRAP, WH_ADDRESS_WRAP}, .normalized_coordinates = true}, 1.125F, 10}};
    wh_image *image = new_image(IMAGE(.width = 4, .height = 1));
    wh_ptr out = zero_word();
    wh_texture *texture = NULL;
    OK(wh_copy_box(stream, WH_OPTIONS(wh_copy_options, .to.image = image, .width_bytes = 16,
                                      .from.host = (float[]){10, 20, 30, 40})));
    for (size_t i = 0; i < COUNT(cases); i++) {
        OK(wh_texture_create(
            context, WH_OPTIONS(wh_texture_options, .image = image, .sampling = cases[i].sampling),
            &texture));
        wh_arg both = wh_arg_texture(texture);
        OK(wh_launch(stream, kernel("sample"), ONE_THREAD, out, both, both, cases[i].x));
        FAILS(WH_ERROR_TYPE, wh_launch(stream, kernel("sample"), ONE_THREAD, out, out, both, 0));
        FAILS(WH_ERROR_TYPE, wh_launch(stream, kernel("sample"), ONE_THREAD, both, both, both, 0));
        FAILS(WH_ERROR_TYPE, wh_launch(stream, kernel("sample"), ONE_THREAD, out, both, 7, 0));
        wh_texture_release(texture);
        assert_float_equal(*(float *)read_back(out, 4), cases[i].expected, 0.05);
    }
    FAILS_SAYING(WH_ERROR_UNSUPPORTED,
                 wh_texture_create(context,
                                   WH_OPTIONS(wh_texture_options, .image = image,
                                              .sampling.address = {WH_ADDRESS_BORDER}),
                                   &texture),
                 "one address mode");
    wh_image_release(image);
}

/* From the host through one image, another image and a pitched buffer, and back. */
static void check_image_copies(const wh_image_options *shape, uint64_t height, uint64_t depth)
{
    enum { WIDTH = 20, PITCH = 32 };
    size_t size = WIDTH * height * depth;
    void *data = random_bytes(size, 1), *back = host_memory(size), *direct = host_memory(size);
    wh_image *first = new_image(shape), *second = new_image(shape);
    const wh_region path[] = {{.host = data},
                              {.image = first, .x_bytes = 4, .z = depth > 1},
                              {.memory = device_memory(PITCH * height * depth), .row_pitch = PITCH},
                              {.image = second, .y = height > 1},
                              {.image = first},
                              {.memory = device_memory(size)},
                              {.host = back}};
    wh_copy_options copy = {sizeof copy, .width_bytes = WIDTH, .height = height, .depth = depth};
    for (size_t i = 1; i < COUNT(path); i++) {
        copy.from = path[i - 1];
        copy.to = path[i];
        if (wh_copy_box(stream, &copy) != WH_OK)
            fail_msg("step %zu, with an image of %d by %d in %d layers: %s", i, (int)shape->height,
                     (int)shape->depth, (int)shape->layers, wh_error_message());
    }
    copy.from = path[3];
    copy.to = (wh_region){.host = direct};
    OK(wh_copy_box(stream, &copy));
    wh_image_release(first);
    wh_image_release(second);
    SAME_BYTES(back, data, size);
    SAME_BYTES(direct, data, size);
}

OPENCL_TEST(images_of_every_shape_copy_to_and_from_every_side)
{
#define SHAPE(...) IMAGE(.format = {WH_CHANNEL_U8, 4}, .width = 8, __VA_ARGS__)
    check_image_copies(SHAPE(.height = 0), 1, 1);
    check_image_copies(SHAPE(.height = 5), 3, 1);
    check_image_copies(SHAPE(.height = 5, .depth = 4), 3, 2);
    check_image_copies(SHAPE(.height = 5, .layers = 4), 3, 2);
    check_image_copies(SHAPE(.layers = 4), 1, 3);
}

#define OP(code, ...) (uint32_t)(COUNT(((uint32_t[]){0, __VA_ARGS__})) << 16 | (code)), __VA_ARGS__

OPENCL_TEST(spirv_loads_and_runs)
{
    enum { VOID = 1, WORD, POINTER, SIGNATURE, PUT, OUT, VALUE, START, BOUND };
    // clang-format off
    /* kernel void put(global uint *out, uint value) { *out = value; } */
    const uint32_t words[] = {
        0x07230203, 0x10000, 0, BOUND, 0,
        OP(17, 4), OP(17, 6),                     /* Capability Addresses, Kernel */
        OP(14, 2, 2),                             /* MemoryModel Physical64 OpenCL */
        OP(15, 6, PUT, 'p' | 'u' << 8 | 't' << 16), /* EntryPoint Kernel */
        OP(19, VOID), OP(21, WORD, 32, 0), OP(32, POINTER, 5, WORD),
        OP(33, SIGNATURE, VOID, POINTER, WORD),
        OP(54, VOID, PUT, 0, SIGNATURE),          /* Function */
        OP(55, POINTER, OUT), OP(55, WORD, VALUE),
        OP(248, START), OP(62, OUT, VALUE),       /* Label, Store */
        1 << 16 | 253, 1 << 16 | 56};             /* Return, FunctionEnd */
    // clang-format on
    wh_module *module = NULL;
    wh_status status = wh_module_load(context, words, sizeof words, &module);
    if (status == WH_ERROR_UNSUPPORTED && strstr(wh_error_message(), "does not take SPIR-V"))
        unsupported("SPIR-V, in this driver");
    OK(status);
    wh_kernel *put = kernel_of(KEEP(module), "put");
    wh_ptr word = zero_word();
    OK(wh_launch(stream, put, ONE_THREAD, word, 42U));
    assert_int_equal(read_word(word), 42);
    FAILS(WH_ERROR_TYPE, wh_launch(stream, put, ONE_THREAD, word));
}
