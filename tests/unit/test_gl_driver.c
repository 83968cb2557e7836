/* Checks Wherry's own declarations of OpenGL, and of CUDA's part in it, against the official
 * headers. */
#define GL_GLEXT_PROTOTYPES
#include <GL/gl.h>
#include <GL/glext.h>
#include <cuda.h>
#include <cudaGL.h>

#include "backend/cuda/driver.h"
#include "gl/driver.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void constants_have_the_official_values(void **state)
{
    (void)state;
#define CHECK_CONSTANT(name, value) assert_int_equal(name, value);
#define CHECK_FORMAT(name, value, channels, type, reading) assert_int_equal(name, value);
    WHI_GL_CONSTANTS(CHECK_CONSTANT)
    WHI_GL_FORMATS(CHECK_FORMAT)
}

static void functions_have_the_official_types(void **state)
{
    (void)state;
#define CHECK_SAME(symbol, ours)                                                                   \
    assert_true(__builtin_types_compatible_p(__typeof__(&(symbol)), __typeof__(ours)));
#define CHECK_GL(member, symbol, result, parameters) CHECK_SAME(symbol, (whi_gl_driver){0}.member)
#define CHECK_CUDA(member, symbol, parameters) CHECK_SAME(symbol, whi_cu.member)
    WHI_GL_FUNCTIONS(CHECK_GL)
    WHI_CUDA_GL_FUNCTIONS(CHECK_CUDA)
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(constants_have_the_official_values),
        cmocka_unit_test(functions_have_the_official_types),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
