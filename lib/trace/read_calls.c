// What each event does to the stacks.
#include "trace/read_walk.h"

enum {
    FIRST_CHILDREN = 1024
};

static size_t child_slot(const tl_walk *walk, uint32_t parent, uint32_t function) {
    const talon_trace_stack *stacks = walk->reader->stacks.items;
    size_t slot = (((uint64_t)parent << 32 | function) * UINT64_C(0x9e3779b97f4a7c15)) >> 32 & walk->children_mask;
    for (uint32_t found; (found = walk->children[slot]); slot = (slot + 1) & walk->children_mask)
        if (stacks[found].parent == parent && stacks[found].function == function)
            break;
    return slot;
}

static bool grow_children(tl_walk *walk) {
    const size_t size = walk->children ? 4 * (walk->children_mask + 1) : FIRST_CHILDREN;
    uint32_t *children = size <= UINT32_MAX ? calloc(size, sizeof *children) : NULL;
    if (!children)
        return false;
    free(walk->children);
    walk->children = children;
    walk->children_mask = size - 1;
    const talon_trace_stack *stacks = walk->reader->stacks.items;
    for (uint32_t i = 1; i < walk->reader->stacks.count; i++)
        children[child_slot(walk, stacks[i].parent, stacks[i].function)] = i;
    return true;
}

/// The stack of `function` called under `parent`, which is made if it is new. 0 when memory runs out.
static uint32_t find_child(tl_walk *walk, uint32_t parent, uint32_t function) {
    talon_trace_reader *reader = walk->reader;
    if (2 * reader->stacks.count > walk->children_mask && !grow_children(walk))
        return 0;
    uint32_t *child = &walk->children[child_slot(walk, parent, function)];
    if (!*child) {
        const talon_trace_stack stack = {
            .parent = parent, .function = function, .depth = reader->stacks.items[parent].depth + 1};
        if (TL_PUSH(&reader->stacks, stack))
            *child = (uint32_t)reader->stacks.count - 1;
    }
    return *child;
}

/// Programs repeat themselves, so each stack keeps in `first_child` the one that was entered after it last time.
static inline uint32_t predict_child(tl_walk *walk, uint32_t parent, uint32_t function) {
    const talon_trace_stack *stacks = walk->reader->stacks.items;
    uint32_t child = stacks[walk->last_entered].first_child;
    if (stacks[child].parent != parent || stacks[child].function != function) {
        child = find_child(walk, parent, function);
        walk->out_of_memory |= !child;
        walk->reader->stacks.items[walk->last_entered].first_child = child;
    }
    walk->last_entered = child;
    return child;
}

/// The call that entering `piece` under `caller` opens.
static inline tl_open_call open_call(tl_walk *walk, const tl_open_call *caller, const tl_piece *piece) {
    const bool same_name = walk->reader->stacks.items[caller->stack].function == piece->function;
    const bool counted = tl_function_is_call(piece->flags, same_name, caller->flags);
    tl_open_call call = {.stack = caller->stack, .flags = (uint16_t)piece->flags, .marks = TL_CALL_MERGED};
    if (counted || !same_name) {
        call.stack = predict_child(walk, caller->stack, piece->function);
        call.marks = counted ? TL_CALL_COUNTED : 0;
        walk->reader->stacks.items[call.stack].calls += counted;
    }
    return call;
}

void tl_run_short_events(tl_walk *walk, tl_walked_thread *thread) {
    const talon_trace_reader *reader = walk->reader;
    tl_track *track = &thread->track;
    tl_open_call *top = &track->calls.items[track->calls.count - 1];
    const tl_open_call *last = &track->calls.items[track->calls.capacity - 1];
    const tl_open_call *adopting = thread->task_depth ? &track->calls.items[thread->task_depth - 1] : last;
    const uint8_t *at = thread->stream.events.at, *end = at + thread->stream.events.left;
    uint64_t now = thread->stream.now;
    reader->stacks.items[top->stack].self_ns += now - track->charged;
    while (end - at >= TL_EVENT_ENTER_SIZE) {
        uint32_t word, delta;
        memcpy(&word, at, sizeof word);
        if ((word & TL_EVENT_EXIT_MASK) == TL_EVENT_EXIT_TAG) {
            if (top->marks & (TL_CALL_ADOPTED | TL_CALL_BOTTOM))
                break;
            delta = tl_exit_delta((uint16_t)word);
            reader->stacks.items[top->stack].self_ns += delta;
            top--;
            at += TL_EVENT_EXIT_SIZE;
        } else {
            if ((word & TL_EVENT_TAG_MASK) != TL_EVENT_ENTER_TAG || top == last || top == adopting)
                break;
            delta = tl_enter_delta(word);
            reader->stacks.items[top->stack].self_ns += delta;
            top[1] = open_call(walk, top, tl_piece_numbered(reader, tl_enter_piece(word)));
            top++;
            at += TL_EVENT_ENTER_SIZE;
        }
        now += delta;
    }
    track->calls.count = (size_t)(top - track->calls.items) + 1;
    thread->stream.now = track->charged = now;
    thread->stream.events = tl_cursor_over(at, (size_t)(end - at));
}

// The listener.

static void tell(tl_walk *walk, const talon_trace_event *event) {
    if (!walk->stopped && !walk->out_of_memory)
        walk->stopped = !walk->options->event(walk->options->context, event);
}

void tl_announce_call(tl_walk *walk) {
    if (walk->is_entering)
        tell(walk, &walk->entering);
    walk->is_entering = walk->takes_arguments = false;
}

static uint64_t ns_between(const tl_walk *walk, uint64_t from, uint64_t to) {
    return to > from ? tl_ticks_to_ns(walk->reader, to - from) : 0;
}

static talon_trace_event describe(const tl_walk *walk, const tl_walked_thread *thread, const tl_track *track,
                                  const tl_open_call *call) {
    const talon_trace_stack *stack = &walk->reader->stacks.items[call->stack];
    return (talon_trace_event){
        .kind = TALON_TRACE_ENTER,
        .function = stack->function,
        .stack = call->stack,
        .depth = stack->depth,
        .thread = thread ? thread->number : 0,
        .task = track->task,
        .time_ns = ns_between(walk, walk->reader->header.start_ticks, track->charged),
        .duration_ns = ns_between(walk, call->start, track->charged),
        .is_call = call->marks & TL_CALL_COUNTED,
    };
}

static const char *printable(tl_walk *walk, tl_text *text, tl_cursor string) {
    tl_set_printable(text, string);
    walk->out_of_memory |= text->failed;
    return tl_text_string(text);
}

/// A merged call is not heard of, but its values serve the call that it is part of, unless it is a closure.
static void tell_of_entry(tl_walk *walk, const tl_walked_thread *thread, const tl_track *track,
                          const tl_open_call *call) {
    if (call->marks & TL_CALL_MERGED) {
        walk->takes_arguments = walk->is_entering && !walk->entering.text && !(call->flags & TL_FUNCTION_PART);
        return;
    }
    tl_announce_call(walk);
    walk->entering = describe(walk, thread, track, call);
    walk->is_entering = walk->takes_arguments = true;
}

static void tell_of_exit(tl_walk *walk, tl_walked_thread *thread, const tl_track *track, const tl_open_call *call,
                         bool left_open) {
    tl_announce_call(walk);
    if (!(call->marks & TL_CALL_MERGED)) {
        talon_trace_event event = describe(walk, thread, track, call);
        const bool has_result = !left_open && thread->has_result;
        event.kind = left_open ? TALON_TRACE_LEFT_OPEN : has_result ? thread->ending : TALON_TRACE_RETURN;
        event.text = has_result ? tl_text_string(&thread->result) : NULL;
        tell(walk, &event);
    }
    if (thread && (!(call->marks & TL_CALL_MERGED) || call->flags & TL_FUNCTION_PART))
        thread->has_result = false;
}

static void tell_of_text(tl_walk *walk, tl_walked_thread *thread, const tl_event *event) {
    if (event->kind == TL_EVENT_THREAD) {
        tl_announce_call(walk);
        tell(walk, &(talon_trace_event){.kind = TALON_TRACE_THREAD,
                                        .thread = thread->number,
                                        .task = event->fields[0],
                                        .time_ns = ns_between(walk, walk->reader->header.start_ticks, event->time),
                                        .text = printable(walk, &walk->arguments, event->string)});
    } else if (event->kind != TL_EVENT_ARGUMENTS) {
        printable(walk, &thread->result, event->string);
        thread->ending = event->kind == TL_EVENT_THROWN ? TALON_TRACE_THROW : TALON_TRACE_RETURN;
        thread->has_result = true;
    } else if (walk->takes_arguments) {
        walk->entering.text = printable(walk, &walk->arguments, event->string);
    }
}

// Tracks.

bool tl_track_init(tl_track *track, uint64_t now) {
    track->charged = now;
    return TL_PUSH(&track->calls, (tl_open_call){.marks = TL_CALL_BOTTOM});
}

void tl_task_free(tl_track *task) {
    TL_ARRAY_FREE(&task->calls);
    free(task);
}

static tl_open_call *top_of(const tl_track *track) {
    return &track->calls.items[track->calls.count - 1];
}

static void charge(tl_walk *walk, tl_track *track, uint64_t now) {
    if (now <= track->charged)
        return;
    walk->reader->stacks.items[top_of(track)->stack].self_ns += now - track->charged;
    track->charged = now;
}

static bool is_at_task_depth(const tl_walked_thread *thread) {
    return thread->task_depth == thread->track.calls.count;
}

/// The innermost call that the thread is in: its own, or that of the task which it runs.
static const tl_open_call *caller_on(const tl_walk *walk, const tl_walked_thread *thread) {
    const tl_track *task = is_at_task_depth(thread) ? tl_map_get(&walk->tasks, thread->task) : NULL;
    return top_of(task ? task : &thread->track);
}

static void enter(tl_walk *walk, const tl_walked_thread *thread, tl_track *track, const tl_open_call *caller,
                  uint64_t piece, uint64_t now) {
    charge(walk, track, now);
    tl_open_call call = open_call(walk, caller, tl_piece_numbered(walk->reader, piece));
    call.marks |= caller != top_of(track) ? TL_CALL_ADOPTED : 0;
    call.start = track->charged;
    walk->out_of_memory |= !TL_PUSH(&track->calls, call);
    if (walk->options->event)
        tell_of_entry(walk, thread, track, &call);
}

/// An exit with no open call is that of a call which began before the recording.
static void leave(tl_walk *walk, tl_walked_thread *thread, tl_track *track, uint64_t now, bool left_open) {
    charge(walk, track, now);
    const tl_open_call *call = top_of(track);
    if (call->marks & TL_CALL_BOTTOM) {
        if (thread)
            thread->has_result = false;
        return;
    }
    track->calls.count--;
    if (call->marks & TL_CALL_ADOPTED) {
        talon_trace_stack *stacks = walk->reader->stacks.items;
        const uint64_t duration = track->charged - call->start;
        stacks[call->marks & TL_CALL_MERGED ? call->stack : stacks[call->stack].parent].self_ns -= duration;
        stacks[top_of(track)->stack].self_ns += duration;
    }
    if (walk->options->event)
        tell_of_exit(walk, thread, track, call, left_open);
}

void tl_track_abandon(tl_walk *walk, tl_walked_thread *thread, tl_track *track, uint64_t now) {
    while (track->calls.count > 1)
        leave(walk, thread, track, now, true);
}

static tl_track *make_task(tl_walk *walk, uint64_t number, uint64_t now) {
    tl_track *task = calloc(1, sizeof *task);
    if (task && tl_track_init(task, now) && tl_map_put(&walk->tasks, number, (uintptr_t)task)) {
        task->task = number;
        return task;
    }
    if (task)
        tl_task_free(task);
    walk->out_of_memory = true;
    return NULL;
}

static void apply_async(tl_walk *walk, tl_walked_thread *thread, const tl_event *event) {
    const uint64_t number = event->fields[0];
    tl_track *task = number ? tl_map_get(&walk->tasks, number) : NULL;
    if (!task && number && event->kind == TL_EVENT_ASYNC_ENTER)
        task = make_task(walk, number, event->time);
    if (!task) {
        thread->has_result = false;
        return;
    }
    if (event->kind == TL_EVENT_ASYNC_ENTER)
        enter(walk, thread, task, top_of(task), event->fields[1], event->time);
    else
        leave(walk, thread, task, event->time, false);
    if (task->calls.count == 1) {
        tl_map_remove(&walk->tasks, number);
        tl_task_free(task);
    }
}

/// An object that appears at the address of a live one shows that the earlier has been freed.
static void apply_object(tl_walk *walk, const tl_walked_thread *thread, const tl_event *event) {
    talon_trace_class *classes = walk->reader->classes.items;
    const bool allocates = event->kind == TL_EVENT_ALLOCATE;
    const uint64_t key = event->fields[allocates] | UINT64_C(1) << 63;
    const uint64_t *earlier = tl_map_find(walk->live, key);
    if (earlier)
        classes[*earlier >> 32].freed++;
    if (allocates) {
        const uint32_t index = tl_class_numbered(walk->reader, event->fields[0]);
        classes[index].allocated++;
        walk->out_of_memory |= !tl_map_put(walk->live, key, (uint64_t)index << 32 | caller_on(walk, thread)->stack);
    } else if (earlier) {
        tl_map_remove(walk->live, key);
    }
}

bool tl_event_is_ordered(const tl_walk *walk, const tl_walked_thread *thread, const tl_event *event) {
    switch (event->kind) {
    case TL_EVENT_ENTER: // the listener gets calls in time order, but not before a call's arguments can have come
        return is_at_task_depth(thread) || (walk->options->event && !(walk->is_entering && !walk->entering.text));
    case TL_EVENT_EXIT:
    case TL_EVENT_THREAD_END: return walk->options->event != NULL;
    case TL_EVENT_ASYNC_ENTER:
    case TL_EVENT_ASYNC_EXIT:
    case TL_EVENT_ALLOCATE:
    case TL_EVENT_FREE: return true;
    default: return false;
    }
}

void tl_apply_event(tl_walk *walk, tl_walked_thread *thread, const tl_event *event) {
    switch (event->kind) {
    case TL_EVENT_ENTER:
        enter(walk, thread, &thread->track, caller_on(walk, thread), event->fields[0], event->time);
        break;
    case TL_EVENT_EXIT: leave(walk, thread, &thread->track, event->time, false); break;
    case TL_EVENT_THREAD_END: tl_track_abandon(walk, thread, &thread->track, event->time); break;
    case TL_EVENT_ASYNC_ENTER:
    case TL_EVENT_ASYNC_EXIT: apply_async(walk, thread, event); break;
    case TL_EVENT_TASK:
        thread->task = event->fields[0];
        thread->task_depth = thread->task ? thread->track.calls.count : 0;
        break;
    case TL_EVENT_ALLOCATE:
    case TL_EVENT_FREE: apply_object(walk, thread, event); break;
    default:
        if (walk->options->event)
            tell_of_text(walk, thread, event);
    }
}
