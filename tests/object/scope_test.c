#include "store.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct room {
    _Alignas(16) unsigned char bytes[512];
} room;

static talon_status begin(talon_scope *scope, void *storage, size_t size, const talon_class *type, const char *name,
                          intptr_t argument) {
    talon_initializer *initializer = NULL;
    assert_ok(talon_initializer_prepare(type, name, NULL, &initializer, &error));
    const talon_status status = talon_scope_begin(scope, storage, size, initializer, ONE(argument), 1, NULL, &error);
    talon_initializer_release(initializer);
    return status;
}

static void begin_node(talon_scope *scope, room *storage, const char *name) {
    assert_ok(begin(scope, storage, sizeof *storage, own_type("Node"), name, 6));
    assert_ptr_equal(scope->object, storage);
}

static void ending_the_scope_runs_deinit_once(void **state) {
    room storage;
    for (int round = 0; round < 2; round++) {
        TALON_SCOPE(scope);
        begin_node(&scope, &storage, "init(id:)");
        assert_field(scope.object, "token", "token 6");
        assert_counts(scope.object, 1, 1, 0);
        assert_int_equal(living_tokens(), 1);
    }
    talon_scope scope = {0};
    begin_node(&scope, &storage, "init(id:)");
    assert_ok(talon_scope_end(&scope, &error));
    assert_ok(talon_scope_end(&scope, &error));
    assert_null(scope.storage);
}

static void references_that_end_with_the_object_did_not_escape(void **state) {
    room storage;
    talon_scope scope = {0};
    begin_node(&scope, &storage, "init(knotted:)");
    assert_counts(scope.object, 1, 2, 1);
    assert_ok(talon_scope_end(&scope, &error));
}

static void a_strong_or_unowned_escape_keeps_the_memory_in_use(void **state) {
    for (int has_side_table = 0; has_side_table < 2; has_side_table++) {
        for (intptr_t how = STRONGLY; how <= UNOWNED; how += UNOWNED) {
            room storage;
            talon_scope scope = {0};
            begin_node(&scope, &storage, has_side_table ? "init(knotted:)" : "init(id:)");
            keep(scope.object, how);
            for (int attempt = 0; attempt < 2; attempt++)
                assert_refused(talon_scope_end(&scope, &error), TALON_ERROR_ESCAPED,
                               how == STRONGLY ? "1 strong reference to the" : "1 unowned reference to the");
            assert_says("Node");
            assert_true(scope.storage && !scope.object);
            assert_int_equal(living_tokens() > 0, how == STRONGLY);
            keep(NULL, how);
            assert_ok(talon_scope_end(&scope, &error));
            assert_null(scope.storage);
        }
    }
}

static void a_weak_escape_is_reported_and_reads_nil(void **state) {
    room storage;
    talon_scope scope = {0};
    begin_node(&scope, &storage, "init(id:)");
    keep(scope.object, WEAKLY);
    assert_refused(talon_scope_end(&scope, &error), TALON_ERROR_ESCAPED, "1 weak reference to the");
    assert_null(scope.storage);
    memset(&storage, 0xff, sizeof storage);
    assert_true(STORE(bool, "weak_is_nil", (void))());
    keep(NULL, WEAKLY);
}

static void an_escape_that_nobody_looks_at_stops_the_program(void **state) {
    room storage;
    talon_scope scope = {0};
    int ends[2], status;
    char said[512] = "";
    begin_node(&scope, &storage, "init(id:)");
    assert_int_equal(pipe(ends), 0);
    const pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        dup2(ends[1], STDERR_FILENO);
        keep(scope.object, STRONGLY);
        talon_scope_leave(&scope);
        _exit(0);
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
    assert_true(read(ends[0], said, sizeof said - 1) > 0);
    assert_non_null(strstr(said, "talon: 1 strong reference"));
    close(ends[0]);
    close(ends[1]);
    assert_ok(talon_scope_end(&scope, &error));
}

static void an_initializer_that_fails_ends_the_scope(void **state) {
    room storage;
    talon_scope scope = {0};
    assert_ok(begin(&scope, &storage, sizeof storage, own_type("Savings"), "init(positive:)", 0));
    assert_true(!scope.object && !scope.storage);
    assert_refused(begin(&scope, &storage, sizeof storage, own_type("Savings"), "init(checked:)", -1),
                   TALON_ERROR_THROWN, "negative(-1)");
    assert_true(!scope.object && !scope.storage);
    assert_refused(begin(&scope, &storage, sizeof storage, own_type("Node"), "init(leaking:)", 1), TALON_ERROR_ESCAPED,
                   "strong");
    keep(NULL, STRONGLY);
    assert_ok(talon_scope_end(&scope, &error));
}

static void bad_storage_and_arguments_touch_nothing(void **state) {
    room storage, before;
    talon_scope scope = {0};
    const talon_class *node = own_type("Node");
    const size_t size = talon_class_get_instance_size(node);
    memset(&storage, 0x5a, sizeof storage);
    before = storage;
    assert_int_equal(talon_class_get_instance_alignment(node), 8);
    assert_refused(begin(&scope, &storage, size - 1, node, "init(id:)", 1), TALON_ERROR_ARGUMENT, "bytes, and the");
    assert_refused(begin(&scope, storage.bytes + 4, size, node, "init(id:)", 1), TALON_ERROR_ARGUMENT, "aligned to 8");
    assert_refused(begin(&scope, &storage, size, own_type("Guarded"), "init()", 1), TALON_ERROR_MISMATCH,
                   "0 arguments");
    assert_refused(begin(&scope, &storage, size, own_type("Box<Bool>"), "init(_:)", 1), TALON_ERROR_MISMATCH, "Bool");
    assert_refused(begin(&scope, &storage, size, own_type("Account"), "init(doubling:)", 1), TALON_ERROR_UNSUPPORTED,
                   "convenience");
    assert_refused(begin(&scope, &storage, size, own_type("Teller"), "init(waitingFor:)", 1), TALON_ERROR_UNSUPPORTED,
                   "async");
    assert_memory_equal(&storage, &before, sizeof storage);

    assert_ok(begin(&scope, &storage, size, node, "init(id:)", 1));
    assert_refused(begin(&scope, &before, size, node, "init(id:)", 1), TALON_ERROR_ARGUMENT, "still in use");
    assert_ok(talon_scope_end(&scope, &error));
    assert_memory_equal(storage.bytes + size, before.bytes + size, sizeof storage - size);
}

static void an_arena_holds_objects_whose_size_only_the_runtime_knows(void **state) {
    load("Branch");
    const talon_class *type = type_named("Branch.Offshore");
    const size_t size = talon_class_get_instance_size(type);
    talon_scope scopes[8] = {0};
    char *arena = malloc(8 * size);
    for (size_t i = 0; i < 8; i++)
        assert_ok(begin(&scopes[i], arena + i * size, size, type, "init(balance:)", 9));
    for (size_t i = 0; i < 8; i++) {
        assert_field(scopes[i].object, "country", "nowhere in particular");
        assert_ok(talon_scope_end(&scopes[i], &error));
    }
    free(arena);
}

int main(void) {
    const struct CMUnitTest common[] = {
        STORE_TEST(ending_the_scope_runs_deinit_once),
        STORE_TEST(references_that_end_with_the_object_did_not_escape),
        STORE_TEST(a_strong_or_unowned_escape_keeps_the_memory_in_use),
        STORE_TEST(a_weak_escape_is_reported_and_reads_nil),
        STORE_TEST(an_escape_that_nobody_looks_at_stops_the_program),
        STORE_TEST(an_initializer_that_fails_ends_the_scope),
        STORE_TEST(bad_storage_and_arguments_touch_nothing),
    };
    const struct CMUnitTest resilient[] = {STORE_TEST(an_arena_holds_objects_whose_size_only_the_runtime_knows)};
    RUN_STORE_TESTS(common, resilient);
}
