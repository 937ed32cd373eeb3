/* Uses every function of a model named m, on the raw rows in standard input. Writes the outputs
 * and then the checkpoint. Buffers are of the exact size and no better aligned than they must be. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "m.h"

#define CHECK(holds) ((holds) ? (void)0 : (fprintf(stderr, "failed: %s\n", #holds), exit(1)))
#define MISALIGNED(type, count) ((type *)malloc(((count) + 1) * sizeof(type)) + 1)

static m_state *s, before;
static m_input *x;
static m_output *y;
static uint8_t *saved;

#ifdef SCORES
static m_density density;
#define step(s, x, y) m_score(s, x, y, &density)
#else
#define step m_step
#endif

static void check_bad_samples(void)
{
#ifndef M_INPUT_ONE
    const uint32_t patterns[] = {0x7FC00000, 0xFFC00001, 0x7F800000, 0xFF800000, 0x7F7FFFFF};
    for (int i = 0; i < 5 * M_INPUTS; i++) {
        memset(x, 0, M_INPUTS * sizeof *x);
        memcpy(&x[i / 5], &patterns[i % 5], sizeof *x);
        CHECK(m_step(s, x, y) == M_BAD_SAMPLE && m_apply(s, x, y) == M_BAD_SAMPLE);
        CHECK(m_process(s, x, y, 1) == M_BAD_SAMPLE);
    }
#endif
    CHECK(!memcmp(s, &before, sizeof before));
}

static void check_bad_checkpoints(void)
{
    for (size_t at = 0; at < M_CHECKPOINT_BYTES; at += 1 + at / 16) {
        CHECK(m_load(s, saved, at) == M_BAD_CHECKPOINT);
        saved[at] ^= 4;
        CHECK(m_load(s, saved, M_CHECKPOINT_BYTES) == M_BAD_CHECKPOINT);
        saved[at] ^= 4;
    }
    CHECK(!memcmp(s, &before, sizeof before));
}

/* A block of one row from DMA is a step, whatever its type. */
#define CHECK_BLOCK(process, type)                                                               \
    CHECK(process(s, (const type[M_INPUTS]){0}, M_INPUTS, 1, y, 1) == M_OK &&                    \
          m_step(&before, x, y) == M_OK && !memcmp(s, &before, sizeof before))

static void check_blocks(void)
{
    memset(x, 0, M_INPUTS * sizeof *x);
    CHECK_BLOCK(m_process_int16, int16_t);
#if INPUT_BYTES > 2
    CHECK_BLOCK(m_process_uint16, uint16_t);
    CHECK_BLOCK(m_process_int32, int32_t);
#endif
#ifndef M_INPUT_ONE
    CHECK_BLOCK(m_process_float, float);
    memset(x, 0xFF, M_INPUTS * sizeof *x);
    CHECK(m_process_float(s, x, M_INPUTS, 1, y, 1) == M_BAD_SAMPLE);
#endif
}

int main(int count, char **arguments)
{
    s = (m_state *)((uint32_t *)malloc(sizeof *s + 4) + 1);
    x = MISALIGNED(m_input, M_INPUTS);
    y = MISALIGNED(m_output, M_OUTPUTS);
    saved = MISALIGNED(uint8_t, M_CHECKPOINT_BYTES);

    m_init(s);
    FILE *start = fopen("start", "rb"); /* a checkpoint to start from, if there is one */
    if (start)
        CHECK(m_load(s, saved, fread(saved, 1, M_CHECKPOINT_BYTES, start)) == M_OK);
    for (long row = 0; fread(x, sizeof *x, M_INPUTS, stdin) == M_INPUTS; row++) {
        CHECK((row % 2 ? step(s, x, y) : m_process(s, x, y, 1)) == M_OK);
        fwrite(y, sizeof *y, M_OUTPUTS, stdout);
        if (row % 1000 == 999) {
            m_save(s, saved);
            m_reset(s);
            CHECK(!m_converged(s) && m_saturations(s) == 0);
            CHECK(m_load(s, saved, M_CHECKPOINT_BYTES) == M_OK);
        }
    }
    m_save(s, saved);
    fwrite(saved, 1, M_CHECKPOINT_BYTES, stdout);
    fprintf(stderr, "%d %lu\n", m_converged(s) != 0, (unsigned long)m_saturations(s));

    /* A frozen step is an apply. */
    m_restart_filters(s);
    memcpy(&before, s, sizeof before);
    m_freeze(s);
    CHECK(m_step(s, x, y) == M_OK && m_apply(&before, x, y) == M_OK);
    m_resume(s);
    CHECK(!memcmp(s, &before, sizeof before));

#ifdef SCORES
    CHECK(m_hits(s, 0) == s->lca.hits[0] && !m_hits(s, -1) && !m_hits(s, M_COMPONENTS));
    m_set_threshold(s, 0);
    m_set_threshold(&before, 0);
#endif
    check_blocks();
    check_bad_samples();
    check_bad_checkpoints();
    for (int i = 1; i < count; i++) { /* files with sound checkpoints that do not fit */
        static uint8_t other[1 << 16];
        const size_t bytes = fread(other, 1, sizeof other, fopen(arguments[i], "rb"));
        CHECK(m_load(s, other, bytes) != M_OK && !memcmp(s, &before, sizeof before));
    }
#ifndef __FAST_MATH__
    CHECK(m_self_test(s) == M_OK);
#endif
    return 0;
}
