/* Drives the store over a model of NOR flash. Prints the power cuts and the errors survived. */
#include <assert.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#include "m_store.h"
#include "other_store.h"

#define MOST_CALLS 30 /* to the storage, in one load or save */

static uint8_t flash[2][M_SLOT_BYTES], buffer[M_SLOT_BYTES];
static long bytes_until_cut = -1;
static int backwards, forgets_writes, unreadable_slot = -1;
static jmp_buf cut;
static uint32_t noise = 1;
static m_state *stepped_during_erase;

/* Calls to the storage are numbered, and those in either of two runs go wrong. */
static struct { int first, count; } outages[2];
static int calls, errors_are_silent;

static int goes_wrong(void)
{
    int wrong = 0;
    for (int i = 0; i < 2; i++) {
        wrong |= calls >= outages[i].first && calls < outages[i].first + outages[i].count;
    }
    calls++;
    return wrong;
}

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

static int read_slot(void *context, int slot, uint8_t *data, size_t bytes)
{
    assert(context == flash && bytes == M_SLOT_BYTES);
    memcpy(data, flash[slot], bytes);
    if (goes_wrong()) {
        data[20] ^= 1;
        return !errors_are_silent;
    }
    return slot == unreadable_slot;
}

static int erase_slot(void *context, int slot)
{
    (void)context;
    if (stepped_during_erase) {
        learn(stepped_during_erase);
    }
    if (goes_wrong()) {
        memset(flash[slot], 0xFF, backwards ? 0 : M_SLOT_BYTES / 2);
        return !errors_are_silent;
    }
    for (size_t i = 0; i < M_SLOT_BYTES; i++) {
        change(&flash[slot][backwards ? M_SLOT_BYTES - 1 - i : i], 0xFF);
    }
    return 0;
}

static int write_slot(void *context, int slot, const uint8_t *data, size_t bytes)
{
    (void)context;
    assert(bytes % 256 == 0); /* the RP2040's page */
    if (goes_wrong()) {
        return !errors_are_silent;
    }
    for (size_t i = 0; i < bytes && !forgets_writes; i++) {
        size_t at = backwards ? bytes - 1 - i : i;
        change(&flash[slot][at], flash[slot][at] & data[at]);
    }
    return 0;
}

static const m_storage storage = {read_slot, erase_slot, write_slot, flash};
static const other_storage others = {read_slot, erase_slot, write_slot, flash};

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

static void begin_outages(int first, int count, int second)
{
    calls = 0;
    outages[0].first = first;
    outages[0].count = count;
    outages[1].first = second;
    outages[1].count = second >= 0;
}

/* Loads and saves through an outage of any start and length, and one more error anywhere after.
 * The flash holds `saved`. Silent errors are swept only in runs that the retries outlast. */
static long sweep_errors(const m_state *saved, int longest)
{
    static uint8_t before[sizeof flash];
    m_state next = *saved, loaded;
    long cases = 0;
    learn(&next);
    memcpy(before, flash, sizeof flash);
    for (int first = 0; first < MOST_CALLS; first++) {
        for (int count = 1; count <= longest; count++, cases++) {
            begin_outages(first, count, -1);
            loaded = next;
            const m_store_status status = m_store_load(&storage, &loaded, buffer);
            assert(status != M_STORE_EMPTY && same(&loaded, status ? &next : saved));
            assert(status == M_STORE_OK || count > 7);

            for (int second = first + count; second < MOST_CALLS; second++) {
                begin_outages(first, count, second);
                const int done = m_store_save(&storage, &next, buffer) == M_STORE_OK;
                const int reached = calls > second;
                assert(calls < MOST_CALLS);
                begin_outages(0, 0, -1);
                assert(boots_to(&next) || (!done && boots_to(saved)));
                memcpy(flash, before, sizeof flash);
                if (!reached) {
                    break;
                }
            }
        }
    }
    begin_outages(0, 0, -1);
    return cases;
}

static long errors_after_each_number_of_saves(void)
{
    m_state s;
    long cases = 0;
    memset(flash, 0xFF, sizeof flash);
    m_init(&s);
    for (int saves = 1; saves <= 3; saves++) {
        learn(&s);
        assert(m_store_save(&storage, &s, buffer) == M_STORE_OK);
        for (backwards = 0; backwards < 2; backwards++) {
            errors_are_silent = backwards;
            cases += sweep_errors(&s, errors_are_silent ? 7 : MOST_CALLS);
        }
    }
    errors_are_silent = backwards = 0;
    return cases;
}

/* The only save is in a slot that stays unreadable for a whole call, and then comes back. */
static void an_unread_save_is_kept_until_there_is_a_newer(void)
{
    m_state old, next;
    memset(flash, 0xFF, sizeof flash);
    m_init(&old);
    learn(&old);
    for (int save = 0; save < 3; save++) {
        assert(m_store_save(&storage, &old, buffer) == M_STORE_OK);
    }
    memset(flash[1], 0xFF, M_SLOT_BYTES);
    next = old;
    learn(&next);
    for (forgets_writes = 1; forgets_writes >= 0; forgets_writes--) {
        unreadable_slot = 0;
        assert((m_store_save(&storage, &next, buffer) == M_STORE_OK) == !forgets_writes);
        unreadable_slot = -1;
        assert(boots_to(forgets_writes ? &old : &next));
    }
    forgets_writes = 0;
}

static void a_snapshot_lets_stepping_go_on(void)
{
    static uint8_t snapshot[M_CHECKPOINT_BYTES];
    m_state s, then;
    m_init(&s);
    learn(&s);
    then = s;
    m_save(&s, snapshot);
    stepped_during_erase = &s;
    assert(m_store_save_snapshot(&storage, snapshot, buffer) == M_STORE_OK);
    stepped_during_erase = NULL;
    assert(!same(&s, &then) && boots_to(&then));
    snapshot[20] ^= 1;
    assert(m_store_save_snapshot(&storage, snapshot, buffer) == M_STORE_FAILED && boots_to(&then));
}

int main(void)
{
    const long errors = errors_after_each_number_of_saves();
    an_unread_save_is_kept_until_there_is_a_newer();
    a_snapshot_lets_stepping_go_on();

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

    printf("%ld %ld %lu\n", cuts, errors, (unsigned long)M_SLOT_BYTES);
    return 0;
}
