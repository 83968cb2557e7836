/* Checks Wherry's own declarations of OpenCL against the official header. */
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <CL/cl_gl.h>

#include "backend/opencl/driver.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void constants_have_the_official_values(void **state)
{
    (void)state;
#define CHECK_CONSTANT(name, value) assert_int_equal(name, value);
#define CHECK_ERROR(name, value, status) assert_int_equal(name, value);
    WHI_CL_CONSTANTS(CHECK_CONSTANT)
    WHI_CL_ERRORS(CHECK_ERROR)
}

static void functions_have_the_official_types(void **state)
{
    (void)state;
#define CHECK_FUNCTION(member, symbol, result, parameters)                                         \
    assert_true(__builtin_types_compatible_p(__typeof__(&(symbol)), __typeof__(whi_cl.member)));
    WHI_CL_FUNCTIONS(CHECK_FUNCTION)
    WHI_CL_OPTIONAL_FUNCTIONS(CHECK_FUNCTION)
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(constants_have_the_official_values),
        cmocka_unit_test(functions_have_the_official_types),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
