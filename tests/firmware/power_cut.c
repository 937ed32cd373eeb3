/* Drives the store over a model of NOR flash. Prints the number of power cuts survived. */
#include <assert.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#include "m_store.h"
#include "other_store.h"

static uint8_t flash[2][M_SLOT_BYTES], buffer[M_SLOT_BYTES];
static long bytes_until_cut = -1;
static int backwards, forgets_writes, unreadable_slot = -1;
static jmp_buf cut;
static uint32_t noise = 1;

static uint8_t random_byte(void)
{
    noise = noise * 1664525u + 1013904223u;
    return (uint8_t)(noise >> 24);
}

/* The byte in hand when the power fails has only some of its bits changed. */
static void change(uint8_t *cell, uint8_t value)
{
    if (bytes_until_cut-- == 0) {
        *cell ^= (*cell ^ value) & random_byte();
        longjmp(cut, 1);
    }
    *cell = value;
}

static int read_slot(void *context, int slot, uint8_t *data, size_t bytes)
{
    assert(context == flash && bytes == M_SLOT_BYTES);
    memcpy(data, flash[slot], bytes);
    return slot == unreadable_slot;
}

static int erase_slot(void *context, int slot)
{
    (void)context;
    for (size_t i = 0; i < M_SLOT_BYTES; i++) {
        change(&flash[slot][backwards ? M_SLOT_BYTES - 1 - i : i], 0xFF);
    }
    return 0;
}

static int write_slot(void *context, int slot, const uint8_t *data, size_t bytes)
{
    (void)context;
    for (size_t i = 0; i < bytes && !forgets_writes; i++) {
        size_t at = backwards ? bytes - 1 - i : i;
        change(&flash[slot][at], flash[slot][at] & data[at]);
    }
    return 0;
}

static const m_storage storage = {read_slot, erase_slot, write_slot, flash};
static const other_storage others = {read_slot, erase_slot, write_slot, flash};

static void learn(m_state *s)
{
    m_input x[M_INPUTS];
    m_output y[M_OUTPUTS];
    for (int n = 0; n < 20; n++) {
        for (int i = 0; i < M_INPUTS; i++) {
            x[i] = (m_input)(random_byte() - 128);
        }
        assert(m_step(s, x, y) == M_OK);
    }
}

static int same(const m_state *a, const m_state *b)
{
    uint8_t left[M_CHECKPOINT_BYTES], right[M_CHECKPOINT_BYTES];
    m_save(a, left);
    m_save(b, right);
    return memcmp(left, right, sizeof left) == 0;
}

static int boots_to(const m_state *expected)
{
    m_state s;
    m_init(&s);
    m_store_load(&storage, &s, buffer);
    return same(&s, expected);
}

static int save_is_cut(const m_state *s, long after)
{
    bytes_until_cut = after;
    if (setjmp(cut)) {
        return 1;
    }
    assert(m_store_save(&storage, s, buffer) == M_STORE_OK);
    bytes_until_cut = -1;
    return 0;
}

/* Cuts one save at every byte, and leaves it completed. */
static long sweep(m_state *s)
{
    static uint8_t before[sizeof flash];
    m_state old = *s, later;
    long cuts = 0;
    learn(s);
    later = *s;
    learn(&later);
    assert(!same(&old, s) && !same(s, &later));
    memcpy(before, flash, sizeof flash);
    for (; save_is_cut(s, cuts); cuts++) {
        const m_state *booted = boots_to(s) ? s : &old;
        assert(boots_to(booted));
        assert(save_is_cut(&later, M_SLOT_BYTES + 1) && boots_to(booted)); /* cut again */
        assert(!save_is_cut(&later, -1) && boots_to(&later));
        memcpy(flash, before, sizeof flash);
    }
    assert(cuts == 2 * M_SLOT_BYTES && boots_to(s));
    return cuts;
}

int main(void)
{
    m_state s, unsaved;
    other_state other, untouched;
    long cuts = 0;

    for (backwards = 0; backwards < 2; backwards++) {
        memset(flash, backwards ? 0 : 0xFF, sizeof flash);
        m_init(&s);
        assert(m_store_load(&storage, &s, buffer) == M_STORE_EMPTY);
        for (int save = 0; save < 4; save++) {
            cuts += sweep(&s);
        }
    }

    /* Another model of the same size is refused, and what it saves costs this one nothing. */
    other_init(&other);
    memcpy(&untouched, &other, sizeof other);
    assert(other_store_load(&others, &other, buffer) == OTHER_STORE_EMPTY);
    assert(memcmp(&other, &untouched, sizeof other) == 0);
    assert(other_store_save(&others, &other, buffer) == OTHER_STORE_OK);
    cuts += sweep(&s);

    unsaved = s;
    learn(&unsaved);
    forgets_writes = 1;
    assert(m_store_save(&storage, &unsaved, buffer) == M_STORE_FAILED && boots_to(&s));
    unreadable_slot = 1;
    assert(boots_to(&s));
    unreadable_slot = 0;
    assert(m_store_load(&storage, &unsaved, buffer) == M_STORE_FAILED);

    printf("%ld %lu\n", cuts, (unsigned long)M_SLOT_BYTES);
    return 0;
}
