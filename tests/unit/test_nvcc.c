/* Needs nvcc, and a host compiler that it accepts. */
#include "cuda_compile.h"

static void nvcc_takes_what_nvrtc_cannot(void **state)
{
    (void)state;
    put_file("a b/é.h", "__global__ void included(double d) {}");
    static const char *const sources[] = {
        "#include <limits>\n#include <pycuda-complex.hpp>\n#include \"é.h\"\n"
        "__global__ void k(uint32_t *p) { *p = __ballot(std::numeric_limits<T>::digits); }",
        "#include \"é.h\"\n__global__ void k(int2 *p) { *p = (int2){1, 2}; }",
        "#include \"é.h\"\n__global__ void k(T *p) {}\n"
        "void launch() {\n    T *p; cudaMalloc(&p, 4);\n    k<<<1, 1>>>(p);\n}"};
    for (size_t i = 0; i < WHI_COUNT(sources); i++) {
        compiled result = COMPILE(sources[i], AS_PYCUDA, .options = LIST("-DT=int", "-Ia b"));
        assert_contains(wh_binary_log(result.binary), "note: using nvcc");
        assert_signature(&result.manifest, "k", "p8@0:p");
        assert_signature(&result.manifest, "included", "f8@0:d");
        discard(&result);
    }
}

static void its_errors_point_at_the_users_lines(void **state)
{
    (void)state;
    assert_fails(
        TRY_COMPILE("#include <limits>\n__global__ void k(int *p) { *p = wrong; }", AS_PYCUDA),
        WH_ERROR_COMPILE, "kernel.cu(2): error: identifier \"wrong\" is undefined");
    assert_lacks(wh_error_message(), "wherry");
}

static void it_makes_instances_and_ptx(void **state)
{
    (void)state;
    compiled result =
        COMPILE("#include <type_traits>\ntemplate <class T> __global__ void k(T t) {}",
                AS_CPP | WH_COMPILE_TO_PTX, .instances = LIST("k<float>"));
    assert_int_equal(result.manifest.format, WHI_CODE_PTX);
    assert_signature(&result.manifest, "k<float>", "f4@0:t");
    discard(&result);
}

static void nothing_reaches_its_shell(void **state)
{
    (void)state;
    const char *source = "#include <limits>\n#include <far.h>\n__global__ void k(T *p) {}";
    const char *folder = "a \"b' $(touch made) `touch made` \\";
    whi_path header, temporary;
    assert_ok(whi_path_set(&header, "%s/far.h", folder));
    assert_ok(whi_path_set(&temporary, "%s/%s", scratch_folder.text, folder));
    put_file(header.text, "#define NEXT <last.h>\n#include NEXT");
    assert_ok(whi_path_set(&header, "%s/last.h", folder));
    put_file(header.text, "typedef int T;");
    setenv("TMPDIR", temporary.text, 1);
    compiled result = COMPILE(source, AS_CPP, .include_dirs = LIST(folder));
    unsetenv("TMPDIR");
    assert_signature(&result.manifest, "k", "p8@0:p");
    discard(&result);

    static const char *const options[] = {"-D_X=$(touch made)", "-Xcompiler=-O2;touch made",
                                          "-Xptxas=-v`touch made`"};
    for (size_t i = 0; i < WHI_COUNT(options); i++)
        assert_fails(TRY_COMPILE("#include <limits>", AS_CPP, .options = LIST(options[i])),
                     WH_ERROR_VALUE, "to a shell");
    assert_false(whi_file_exists("made"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(nvcc_takes_what_nvrtc_cannot),
        cmocka_unit_test(its_errors_point_at_the_users_lines),
        scratch_test(nothing_reaches_its_shell),
        cmocka_unit_test(it_makes_instances_and_ptx),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
