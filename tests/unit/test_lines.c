#include "scratch.h"

#include "base/lines.h"
#include "base/process.h"

static whi_text build(const char *debug_option)
{
    put_file("sub/two.c", "int first(void) { return 1; }\n\n\nint second(void) { return 2; }\n");
    whi_path compiler;
    whi_text output = {0}, image = {0};
    int code = -1;
    assert_true(whi_process_find("cc", &compiler));
    assert_ok(whi_process_run(
        LIST(compiler.text, debug_option, "-shared", "-nostdlib", "sub/two.c", "-o", "two.so"),
        &output, &code));
    assert_int_equal(code, 0);
    assert_ok(whi_file_read("two.so", &image));
    whi_text_free(&output);
    return image;
}

static void finds_the_line_and_survives_damage(const char *debug_option)
{
    whi_text image = build(debug_option);
    whi_elf elf;
    whi_elf_symbol second, holder;
    whi_elf_section table;
    whi_source_line found;
    assert_ok(whi_elf_open(image.data, image.size, &elf));
    assert_true(whi_elf_find_symbol(&elf, "second", &second));
    assert_true(whi_line_at(&elf, second.value + 1, NULL, &found));
    assert_string_equal(found.file.text, "sub/two.c");
    assert_int_equal(found.line, 4);
    assert_false(whi_line_at(&elf, second.value + second.size, NULL, &found));
    assert_true(whi_function_at(&elf, second.value + 1, &holder));
    assert_string_equal(holder.name, "second");

    assert_true(whi_elf_find_section(&elf, ".debug_line", &table));
    for (unsigned char *at = (unsigned char *)table.data; at < table.data + table.size; at++) {
        unsigned char good = *at;
        for (unsigned bad = 0; bad < 256; bad += 17) {
            *at = (unsigned char)bad;
            if (whi_line_at(&elf, second.value + 1, NULL, &found))
                assert_true(found.file.text[0]);
        }
        *at = good;
    }
    whi_text_free(&image);
}

static void dwarf_4(void **state)
{
    (void)state;
    finds_the_line_and_survives_damage("-gdwarf-4");
}

static void dwarf_5(void **state)
{
    (void)state;
    finds_the_line_and_survives_damage("-gdwarf-5");
}

int main(void)
{
    const struct CMUnitTest tests[] = {scratch_test(dwarf_4), scratch_test(dwarf_5)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
