/* Fibers run one at a time, but old programs count on a warp's lanes running together. So each lane
 * notes its position in the source before any statement that depends on that, and the scheduler
 * always resumes the lanes that are furthest behind. A loop's test counts as standing at the loop's
 * end, so no lane starts a turn before the others finish the last. See whi_call in thread.h. */
#include "source/cpu/effects.h"
#include "source/cpu/statement.h"

enum { LEVELS = 32, MOST_DEPTH = 512 };

typedef struct walk {
    const whi_effects *effects;
    whi_unit *unit;
    unsigned level, depth;
} walk;

static void visit(walk where, uint32_t first, bool needs_braces);
static void visit_function(walk where, uint32_t open);

/* Of loops that end at one token, the inner comes first. Each has a level for its test, and one
 * before that for a `for`'s third part. */
static unsigned position(walk where, uint32_t token)
{
    return token * LEVELS + (where.level < LEVELS ? LEVELS - 1 - where.level : 0);
}

static void visit_block(walk where, uint32_t open)
{
    whi_statement statement;
    for (uint32_t at = open + 1;
         at < whi_match(where.unit, open) && whi_statement_read(where.unit, at, &statement);
         at = statement.end)
        visit(where, at, false);
}

static void note_position(walk where, uint32_t statement, unsigned effects)
{
    if (effects & WHI_CONVERGES)
        whi_edit_before(&where.unit->edits, statement, " whi_here.%s(%uU); ",
                        effects & WHI_IS_VOLATILE ? "whi_step" : "whi_reach",
                        position(where, statement));
}

/* The end of an assignment's right side, or WHI_NO_TOKEN if a template could hide it. */
static uint32_t value_end(const whi_unit *unit, uint32_t sign)
{
    uint32_t at = sign + 1;
    for (unsigned choices = 0; at < unit->tokens.count && !whi_is(unit, at, "; ) ] }");
         at = whi_skip(unit, at)) {
        if (!choices && whi_is(unit, at, ", :"))
            break;
        choices += whi_is(unit, at, "?") - whi_is(unit, at, ":");
    }
    return whi_is(unit, at, ",") && whi_find_outer(unit, sign, at, "<") < at ? WHI_NO_TOKEN : at;
}

/* Makes all lanes read before any writes. Of `a = b = c`, it is enough to split the last. */
static void split_assignment(walk where, unsigned place, uint32_t sign)
{
    whi_unit *unit = where.unit;
    uint32_t end = value_end(unit, sign);
    if (end == WHI_NO_TOKEN || whi_is(unit, sign + 1, "{") || whi_is(unit, sign - 1, "operator") ||
        !(whi_effects_of(where.effects, sign, end) & WHI_IS_VOLATILE))
        return;
    uint32_t next = whi_find_outer(unit, sign + 1, end, WHI_ASSIGNMENTS " ?");
    if (next < end && !whi_is(unit, next, "?"))
        return;
    whi_edit_after(&unit->edits, sign, " whi_here.whi_settle(%uU, (", place);
    whi_edit_before(&unit->edits, end, "), 0)");
}

/* The { of a lambda that starts here, or of a local class's function that opens here. */
static uint32_t inner_function(const whi_unit *unit, uint32_t at)
{
    bool opens = whi_is(unit, at, "{") && whi_is(unit, at - 1, ") ] mutable const") &&
                 whi_has(unit, at, whi_match(unit, at), ";");
    return opens ? at : whi_lambda_body(unit, at);
}

/* An expression or a declaration, which counts as standing at `place`. */
static void visit_phrase(walk where, uint32_t first, uint32_t end, unsigned place)
{
    whi_unit *unit = where.unit;
    const bool declares = whi_starts_declaration(unit, first);
    const uint32_t block = whi_unit_at(unit, first)->parent;
    bool is_in_value = !declares; /* a declarator's own = assigns nothing */
    for (uint32_t at = first; at < end; at++) {
        uint32_t body = inner_function(unit, at), parent = whi_unit_at(unit, at)->parent;
        if (body != WHI_NO_TOKEN) {
            visit_function(where, body);
            at = whi_match(unit, body);
        } else if (whi_is(unit, at, WHI_ASSIGNMENTS)) {
            if (is_in_value && (parent == block || !whi_is(unit, parent, "{")))
                split_assignment(where, place, at);
            is_in_value |= parent == block;
        } else if (declares && parent == block && whi_is(unit, at, ",")) {
            is_in_value = false;
        }
    }
}

static void visit_simple(walk where, const whi_statement *statement, unsigned effects)
{
    note_position(where, statement->first, effects);
    if (whi_is(where.unit, statement->first, "goto"))
        whi_edit_before(&where.unit->edits, statement->first, " whi_spin(whi_jumps); ");
    visit_phrase(where, statement->first, statement->end, position(where, statement->first));
}

/* Up to the end of the test, which stands at `test_place`. */
static void visit_header(walk where, const whi_statement *statement, unsigned test_place)
{
    if (statement->test == WHI_NO_TOKEN)
        return;
    visit_phrase(where, statement->open + 1, statement->test, position(where, statement->first));
    visit_phrase(where, statement->test, statement->test_end, test_place);
}

static void visit_third_part(walk where, const whi_statement *loop)
{
    uint32_t first = loop->test_end + 1, end = whi_match(where.unit, loop->open);
    if (!(whi_effects_of(where.effects, first, end) & WHI_CONVERGES))
        return;
    unsigned place = position(where, loop->end - 1);
    whi_edit_before(&where.unit->edits, first, " whi_here.whi_step(%uU), ", place);
    visit_phrase(where, first, end, place);
}

/* What a lane does between two turns of a loop, as the left side of a comma. */
static void spell_turn(walk where, const whi_statement *loop, unsigned effects, whi_text *turn)
{
    if (effects & WHI_POLLS) {
        bool spins = effects & WHI_SPINS ||
                     whi_effects_of(where.effects, loop->test, loop->test_end) & WHI_POLLS;
        bool is_counted =
            loop->kind == WHI_STATEMENT_FOR && !whi_is(where.unit, loop->test_end + 1, ")");
        whi_text_printf(turn, " %s(whi_turns_%u),", spins && !is_counted ? "whi_spin" : "whi_pause",
                        loop->first);
    }
    if (effects & WHI_CONVERGES)
        whi_text_printf(turn, " whi_here.whi_step(%uU),", position(where, loop->end - 1));
}

static void visit_loop(walk where, const whi_statement *loop, unsigned effects)
{
    whi_edits *edits = &where.unit->edits;
    whi_text turn = {0};
    spell_turn(where, loop, effects, &turn);
    edits->texts.failed |= turn.failed;
    bool has_test = loop->test != WHI_NO_TOKEN && !whi_starts_declaration(where.unit, loop->test);

    whi_edit_before(edits, loop->first, " { unsigned whi_turns_%u = 0; ", loop->first);
    if (loop->test != WHI_NO_TOKEN)
        note_position(where, loop->first, whi_effects_of(where.effects, loop->open, loop->test));
    if (has_test)
        whi_edit_before(edits, loop->test, "%s %s", whi_text_string(&turn),
                        loop->test == loop->test_end ? "true" : "");
    else
        whi_edit_before(edits, loop->body, " if (%s false) {} else ", whi_text_string(&turn));
    visit_header(where, loop, position(where, loop->end - 1));
    where.level++;
    if (loop->kind == WHI_STATEMENT_FOR && loop->test != WHI_NO_TOKEN)
        visit_third_part(where, loop);
    where.level++;
    visit(where, loop->body, true);
    whi_edit_after(edits, loop->end - 1, " } ");
    whi_text_free(&turn);
}

static void visit(walk where, uint32_t first, bool needs_braces)
{
    whi_statement statement;
    if (++where.depth > MOST_DEPTH || !whi_statement_read(where.unit, first, &statement))
        return;
    unsigned effects = whi_effects_of(where.effects, first, statement.end);
    if (!(effects & (WHI_CONVERGES | WHI_WAITS)))
        return;
    if (needs_braces)
        whi_edit_before(&where.unit->edits, first, " { ");

    if (statement.kind == WHI_STATEMENT_SIMPLE) {
        visit_simple(where, &statement, effects);
    } else if (statement.kind == WHI_STATEMENT_BLOCK) {
        visit_block(where, first);
    } else if (whi_statement_is_loop(&statement)) {
        visit_loop(where, &statement, effects);
    } else {
        note_position(where, first, whi_effects_of(where.effects, first, statement.body));
        visit_header(where, &statement, position(where, first));
        visit(where, statement.body, statement.kind != WHI_STATEMENT_LABELLED);
        if (statement.otherwise != WHI_NO_TOKEN)
            visit(where, statement.otherwise, true);
    }

    if (needs_braces)
        whi_edit_after(&where.unit->edits, statement.end - 1, " } ");
}

static void visit_function(walk where, uint32_t open)
{
    unsigned effects = whi_effects_of(where.effects, open, whi_match(where.unit, open));
    if (effects & WHI_CONVERGES)
        whi_edit_after(&where.unit->edits, open, " whi_call whi_here; ");
    if (effects & (WHI_CONVERGES | WHI_WAITS))
        whi_edit_after(&where.unit->edits, open, " unsigned whi_jumps = 0; ");
    visit_block(where, open);
}

void whi_add_lockstep(const whi_effects *effects)
{
    whi_unit *unit = effects->unit;
    for (uint32_t i = 0; i < unit->entity_count; i++) {
        const whi_entity *entity = &unit->entities[i];
        if (entity->kind == WHI_ENTITY_FUNCTION && entity->body != WHI_NO_TOKEN &&
            unit->marks[entity->first].origin == WHI_FROM_USER &&
            !whi_has(unit, entity->head, entity->name, "constexpr"))
            visit_function((walk){effects, unit}, entity->body);
    }
}
