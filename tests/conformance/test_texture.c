#include "suite.h"

#include <pthread.h>

static const char source[] =
    "texture<unsigned> table;\n"
    "texture<float> levels;\n"
    "surface<void, 2> canvas;\n"
    "__device__ unsigned long long plain[2];\n"
    "__device__ __align__(512) unsigned own[128] = {9};\n"
    "__global__ void look_up(unsigned *y) { *y = tex1Dfetch(table, 0); }\n"
    "__global__ void paint(unsigned v) { surf2Dwrite(v, canvas, 4, 1); }\n"
    "__global__ void transpose(cudaSurfaceObject_t to, cudaTextureObject_t from)\n"
    "{\n"
    "    int x = threadIdx.x, y = threadIdx.y;\n"
    "    surf2Dwrite(tex2D<unsigned>(from, x, y), to, 4 * y, x);\n"
    "}\n";

#define IMAGE(...) WH_OPTIONS(wh_image_options, __VA_ARGS__)
#define TEXTURE(...) WH_OPTIONS(wh_texture_options, __VA_ARGS__)
#define WORDS .format = {WH_CHANNEL_U32}

static wh_image *new_image(const wh_image_options *options)
{
    wh_image *image = NULL;
    OK(wh_image_create(context, options, &image));
    return image;
}

static wh_texture *new_texture(const wh_texture_options *options)
{
    wh_texture *texture = NULL;
    OK(wh_texture_create(context, options, &texture));
    assert_ptr_equal(wh_texture_retain(texture), texture);
    wh_texture_release(texture);
    return texture;
}

static wh_status copy_rows(wh_region to, wh_region from, uint64_t words, uint64_t rows)
{
    return wh_copy_box(stream, WH_OPTIONS(wh_copy_options, .to = to, .from = from,
                                          .width_bytes = 4 * words, .height = rows));
}

/* A texture of one word, whose buffer only it keeps. */
static wh_texture *word_texture(uint32_t value)
{
    wh_buffer *buffer = new_buffer(WH_MEMORY_DEVICE, sizeof value);
    OK(wh_upload(stream, wh_at(buffer, 0), &value, sizeof value));
    OK(wh_stream_synchronize(stream));
    wh_texture *texture = new_texture(TEXTURE(.memory = wh_at(buffer, 0), WORDS, .width = 1));
    wh_buffer_release(buffer);
    return texture;
}

static void bind_and_release(wh_module *module, wh_texture *texture)
{
    OK(wh_module_bind_texture(module, "table", texture));
    wh_texture_release(texture);
}

TEST(objects_may_be_released_while_their_work_is_queued)
{
    const uint32_t matrix[2][3] = {{1, 2, 3}, {4, 5, 6}}, expected[3][2] = {{1, 4}, {2, 5}, {3, 6}};
    wh_kernel *transpose =
        on_opencl() ? kernel("transpose") : kernel_of(compile(source, NULL), "transpose");
    wh_image *from = new_image(IMAGE(WORDS, .width = 3, .height = 2));
    wh_image *to = new_image(IMAGE(WORDS, .width = 2, .height = 3, .flags = WH_IMAGE_SURFACE));
    wh_texture *texture = new_texture(TEXTURE(.image = from));
    wh_surface *surface = NULL;
    OK(wh_surface_create(to, &surface));
    assert_ptr_equal(wh_surface_retain(surface), surface);
    wh_surface_release(surface);
    OK(copy_rows((wh_region){.image = from}, (wh_region){.host = matrix}, 3, 2));
    wh_ptr result = device_memory(sizeof expected);

    gate *held = hold(stream);
    open_soon(held);
    OK(wh_launch(stream, transpose, wh_cover_2d(3, 2, 3, 2), wh_arg_surface(surface),
                 wh_arg_texture(texture)));
    OK(copy_rows((wh_region){.memory = result}, (wh_region){.image = to}, 2, 3));
    wh_image_release(from);
    wh_image_release(to);
    wh_texture_release(texture);
    wh_surface_release(surface);
    SAME_BYTES(read_back(result, sizeof expected), expected, sizeof expected);
}

static wh_module *with_references(void)
{
    opencl_lacks("texture references");
    return compile(source, NULL);
}

static void check_rebinding(unsigned stream_flags)
{
    wh_module *module = with_references();
    wh_kernel *look_up = kernel_of(module, "look_up");
    wh_ptr before = zero_word(), after = zero_word(), on_new_stream = zero_word();
    wh_stream *first = new_stream(stream_flags), *second = new_stream(stream_flags);
    wh_texture *two = word_texture(2);
    bind_and_release(module, word_texture(1));

    open_soon(hold(first));
    OK(wh_launch(first, look_up, ONE_THREAD, before));
    bind_and_release(module, two);
    OK(wh_launch(second, look_up, ONE_THREAD, after));
    OK(wh_launch(new_stream(0), look_up, ONE_THREAD, on_new_stream));
    assert_int_equal(read_word(before), 1);
    assert_int_equal(read_word(after), 2);
    assert_int_equal(read_word(on_new_stream), 2);
}

TEST(rebinding_falls_between_old_and_new_work_on_independent_streams)
{
    check_rebinding(0);
}

TEST(rebinding_falls_between_old_and_new_work_on_joined_streams)
{
    check_rebinding(WH_STREAM_JOINS_DEFAULT);
}

TEST(a_graph_uses_the_binding_of_its_replay)
{
    wh_module *module = with_references();
    wh_kernel *look_up = kernel_of(module, "look_up");
    wh_ptr word = zero_word();
    wh_graph *graph = NULL;
    OK(wh_stream_begin_capture(stream));
    OK(wh_launch(stream, look_up, ONE_THREAD, word));
    OK(wh_stream_end_capture(stream, &graph));
    KEEP(graph);

    for (uint32_t value = 3; value-- > 0;) {
        bind_and_release(module, value ? word_texture(value) : NULL);
        OK(wh_graph_launch(graph, stream, NULL));
        assert_int_equal(read_word(word), value);
    }
}

typedef struct binder {
    wh_module *module;
    wh_texture *texture;
    wh_status status;
} binder;

static void *bind_often(void *data)
{
    binder *self = data;
    for (int i = 0; i <= 200 && self->status == WH_OK; i++)
        self->status = wh_module_bind_texture(self->module, "table", i % 2 ? NULL : self->texture);
    wh_texture_release(self->texture);
    return NULL;
}

TEST(threads_may_bind_one_reference_at_once)
{
    wh_module *module = with_references();
    binder mine = {module, word_texture(1)}, theirs = {module, word_texture(2)};
    pthread_t thread;
    /* So that both are in their first binding, which reads the declaration, at the same time. */
    open_soon(hold(wh_context_stream(context)));
    assert_int_equal(pthread_create(&thread, NULL, bind_often, &theirs), 0);
    bind_often(&mine);
    pthread_join(thread, NULL);
    OK(mine.status);
    OK(theirs.status);
    wh_ptr word = zero_word();
    OK(wh_launch(stream, kernel_of(module, "look_up"), ONE_THREAD, word));
    assert_in_range(read_word(word), 1, 2);
}

TEST(a_texture_over_its_own_variable_does_not_keep_a_module)
{
    opencl_lacks("texture references");
    wh_module *module = NULL;
    wh_buffer *own = NULL;
    wh_kernel *look_up = NULL;
    OK(wh_module_compile(context, source, NULL, &module));
    OK(wh_module_global(module, "own", &own));
    OK(wh_module_kernel(module, "look_up", &look_up));
    bind_and_release(module, new_texture(TEXTURE(.memory = wh_at(own, 0), WORDS, .width = 128)));
    wh_ptr word = zero_word(), found;
    OK(wh_launch(stream, look_up, ONE_THREAD, word));
    assert_int_equal(read_word(word), 9);

    uint64_t address = address_of(wh_at(own, 0), WH_EXPOSURE_NONE);
    wh_buffer_release(own);
    wh_kernel_release(look_up);
    wh_module_release(module);
    FAILS(WH_ERROR_NOT_FOUND, wh_buffer_find(address, &found));
}

TEST(a_module_keeps_its_surface)
{
    wh_module *module = with_references();
    wh_kernel *paint = kernel_of(module, "paint");
    wh_image *image = new_image(IMAGE(WORDS, .width = 2, .height = 2, .flags = WH_IMAGE_SURFACE));
    wh_surface *surface = NULL;
    OK(wh_surface_create(image, &surface));
    OK(wh_module_bind_surface(module, "canvas", surface));
    wh_surface_release(surface);
    OK(wh_launch(stream, paint, ONE_THREAD, 7));
    OK(wh_module_bind_surface(module, "canvas", NULL));
    OK(wh_launch(stream, paint, ONE_THREAD, 8));

    uint32_t word = 0;
    OK(copy_rows((wh_region){.host = &word}, (wh_region){.image = image, .x_bytes = 4, .y = 1}, 1,
                 1));
    wh_image_release(image);
    assert_int_equal(word, 7);
}

TEST(references_tell_their_declarations)
{
    wh_module *module = with_references();
    wh_reference_info info;
    OK(wh_module_reference(module, "table", &info));
    assert_false(info.is_surface || info.normalized_reads);
    assert_int_equal(info.format.type, WH_CHANNEL_U32);
    assert_int_equal(info.format.channels, 1);
    OK(wh_module_reference(module, "canvas", &info));
    assert_true(info.is_surface);

    FAILS_SAYING(WH_ERROR_NOT_FOUND, wh_module_reference(module, "absent", &info), "absent");
    FAILS_SAYING(WH_ERROR_NOT_FOUND, wh_module_reference(module, "plain", &info), "plain");
    FAILS_SAYING(WH_ERROR_TYPE, wh_module_bind_texture(module, "canvas", NULL), "canvas");
    FAILS_SAYING(WH_ERROR_TYPE, wh_module_bind_surface(module, "table", NULL), "table");

    wh_image *image = new_image(IMAGE(.format = {WH_CHANNEL_U8}, .width = 4));
    wh_texture *integers = new_texture(TEXTURE(.image = image));
    FAILS_SAYING(WH_ERROR_TYPE, wh_module_bind_texture(module, "levels", integers), "floats");
    wh_texture_release(integers);
    wh_image_release(image);
}

#define BAD_IMAGE(word, ...)                                                                       \
    FAILS_SAYING(WH_ERROR_VALUE, wh_image_create(context, IMAGE(__VA_ARGS__), &image), word)

TEST(impossible_images_are_refused)
{
    wh_image *image = NULL;
    BAD_IMAGE("width", .width = 0);
    BAD_IMAGE("height", .width = 4, .depth = 4);
    BAD_IMAGE("layers", .width = 4, .height = 4, .depth = 4, .layers = 2);
    BAD_IMAGE("channels", .format = {.channels = 3}, .width = 4);
    BAD_IMAGE("type", .format = {(wh_channel_type)99}, .width = 4);
    BAD_IMAGE("flags", .width = 4, .flags = 64);
    BAD_IMAGE("gather", .width = 4, .flags = WH_IMAGE_GATHER);
    BAD_IMAGE("square", .width = 4, .height = 5, .layers = 6, .flags = WH_IMAGE_CUBEMAP);
    BAD_IMAGE("six", .width = 4, .height = 4, .layers = 12, .flags = WH_IMAGE_CUBEMAP);
    BAD_IMAGE("at most", .width = 1, .height = UINT64_MAX);
    FAILS(WH_ERROR_MEMORY,
          wh_image_create(context, IMAGE(.width = 16384, .height = 16384, .depth = 16384), &image));
    assert_null(image);
}

#define BAD_TEXTURE(word, ...)                                                                     \
    FAILS_SAYING(WH_ERROR_VALUE, wh_texture_create(context, TEXTURE(__VA_ARGS__), &texture), word)

TEST(impossible_textures_are_refused)
{
    wh_image *image = new_image(IMAGE(WORDS, .width = 4));
    wh_ptr memory = wh_at(KEEP(new_buffer(WH_MEMORY_DEVICE, KIB)), 0);
    wh_texture *texture = NULL;
    BAD_TEXTURE("either", .width = 4);
    BAD_TEXTURE("either", .image = image, .memory = memory);
    BAD_TEXTURE("floats", .image = image, .sampling.filter = WH_FILTER_LINEAR);
    BAD_TEXTURE("16-bit", .image = image, .sampling.normalized_reads = true);
    BAD_TEXTURE("normalized", .image = image, .sampling.address = {WH_ADDRESS_MIRROR});
    BAD_TEXTURE("address mode", .image = image, .sampling.address = {(wh_address_mode)9});
    BAD_TEXTURE("border", .image = image, .sampling.border = {1e20F});
    BAD_TEXTURE("512", .memory = plus(memory, 4), .width = 4);
    BAD_TEXTURE("32", .memory = memory, .width = 4, .height = 2);
    BAD_TEXTURE("pitch", .memory = memory, .width = 16, .height = 2, .row_pitch = 32);
    BAD_TEXTURE("1024", .memory = memory, .width = 257);
    BAD_TEXTURE("1024", .memory = memory, .width = 8, .height = 33);
    assert_null(texture);

    wh_surface *surface = NULL;
    FAILS_SAYING(WH_ERROR_VALUE, wh_surface_create(image, &surface), "SURFACE");
    const uint32_t words[5] = {0};
    FAILS(WH_ERROR_VALUE, copy_rows((wh_region){.image = image}, (wh_region){.host = words}, 5, 1));
    wh_image_release(image);
}
