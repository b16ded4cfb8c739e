// The modules and types that manglings abbreviate.
#include "mangle/node.h"

const tl_node tl_swift_module = TL_TEXT_NODE(TL_NODE_MODULE, "Swift");
const tl_node tl_objc_module = TL_TEXT_NODE(TL_NODE_MODULE, "__C");
const tl_node tl_importer_module = TL_TEXT_NODE(TL_NODE_MODULE, "__C_Synthesized");
const tl_node tl_empty_tuple = {.kind = TL_NODE_TUPLE, .depth = 1, .weight = 1};

#define STANDARD_TYPES(X)                                                                                              \
    X(0, 'A', STRUCT, AutoreleasingUnsafeMutablePointer)                                                               \
    X(0, 'a', STRUCT, Array)                                                                                           \
    X(0, 'b', STRUCT, Bool)                                                                                            \
    X(0, 'D', STRUCT, Dictionary)                                                                                      \
    X(0, 'd', STRUCT, Double)                                                                                          \
    X(0, 'f', STRUCT, Float)                                                                                           \
    X(0, 'h', STRUCT, Set)                                                                                             \
    X(0, 'I', STRUCT, DefaultIndices)                                                                                  \
    X(0, 'i', STRUCT, Int)                                                                                             \
    X(0, 'J', STRUCT, Character)                                                                                       \
    X(0, 'N', STRUCT, ClosedRange)                                                                                     \
    X(0, 'n', STRUCT, Range)                                                                                           \
    X(0, 'O', STRUCT, ObjectIdentifier)                                                                                \
    X(0, 'P', STRUCT, UnsafePointer)                                                                                   \
    X(0, 'p', STRUCT, UnsafeMutablePointer)                                                                            \
    X(0, 'R', STRUCT, UnsafeBufferPointer)                                                                             \
    X(0, 'r', STRUCT, UnsafeMutableBufferPointer)                                                                      \
    X(0, 'S', STRUCT, String)                                                                                          \
    X(0, 's', STRUCT, Substring)                                                                                       \
    X(0, 'u', STRUCT, UInt)                                                                                            \
    X(0, 'V', STRUCT, UnsafeRawPointer)                                                                                \
    X(0, 'v', STRUCT, UnsafeMutableRawPointer)                                                                         \
    X(0, 'W', STRUCT, UnsafeRawBufferPointer)                                                                          \
    X(0, 'w', STRUCT, UnsafeMutableRawBufferPointer)                                                                   \
    X(0, 'q', ENUM, Optional)                                                                                          \
    X(0, 'B', PROTOCOL, BinaryFloatingPoint)                                                                           \
    X(0, 'E', PROTOCOL, Encodable)                                                                                     \
    X(0, 'e', PROTOCOL, Decodable)                                                                                     \
    X(0, 'F', PROTOCOL, FloatingPoint)                                                                                 \
    X(0, 'G', PROTOCOL, RandomNumberGenerator)                                                                         \
    X(0, 'H', PROTOCOL, Hashable)                                                                                      \
    X(0, 'j', PROTOCOL, Numeric)                                                                                       \
    X(0, 'K', PROTOCOL, BidirectionalCollection)                                                                       \
    X(0, 'k', PROTOCOL, RandomAccessCollection)                                                                        \
    X(0, 'L', PROTOCOL, Comparable)                                                                                    \
    X(0, 'l', PROTOCOL, Collection)                                                                                    \
    X(0, 'M', PROTOCOL, MutableCollection)                                                                             \
    X(0, 'm', PROTOCOL, RangeReplaceableCollection)                                                                    \
    X(0, 'Q', PROTOCOL, Equatable)                                                                                     \
    X(0, 'T', PROTOCOL, Sequence)                                                                                      \
    X(0, 't', PROTOCOL, IteratorProtocol)                                                                              \
    X(0, 'U', PROTOCOL, UnsignedInteger)                                                                               \
    X(0, 'X', PROTOCOL, RangeExpression)                                                                               \
    X(0, 'x', PROTOCOL, Strideable)                                                                                    \
    X(0, 'Y', PROTOCOL, RawRepresentable)                                                                              \
    X(0, 'y', PROTOCOL, StringProtocol)                                                                                \
    X(0, 'Z', PROTOCOL, SignedInteger)                                                                                 \
    X(0, 'z', PROTOCOL, BinaryInteger)                                                                                 \
    X(1, 'A', PROTOCOL, Actor)                                                                                         \
    X(1, 'C', STRUCT, CheckedContinuation)                                                                             \
    X(1, 'c', STRUCT, UnsafeContinuation)                                                                              \
    X(1, 'E', STRUCT, CancellationError)                                                                               \
    X(1, 'e', STRUCT, UnownedSerialExecutor)                                                                           \
    X(1, 'F', PROTOCOL, Executor)                                                                                      \
    X(1, 'f', PROTOCOL, SerialExecutor)                                                                                \
    X(1, 'G', STRUCT, TaskGroup)                                                                                       \
    X(1, 'g', STRUCT, ThrowingTaskGroup)                                                                               \
    X(1, 'h', PROTOCOL, TaskExecutor)                                                                                  \
    X(1, 'I', PROTOCOL, AsyncIteratorProtocol)                                                                         \
    X(1, 'i', PROTOCOL, AsyncSequence)                                                                                 \
    X(1, 'J', STRUCT, UnownedJob)                                                                                      \
    X(1, 'M', CLASS, MainActor)                                                                                        \
    X(1, 'P', STRUCT, TaskPriority)                                                                                    \
    X(1, 'S', STRUCT, AsyncStream)                                                                                     \
    X(1, 's', STRUCT, AsyncThrowingStream)                                                                             \
    X(1, 'T', STRUCT, Task)                                                                                            \
    X(1, 't', STRUCT, UnsafeCurrentTask)

#define DEFINE(set, letter, sort, name)                                                                                \
    static const tl_node name##_name = TL_TEXT_NODE(TL_NODE_IDENTIFIER, #name);                                        \
    static const tl_node name##_type = {                                                                               \
        .kind = TL_NODE_##sort, .depth = 2, .count = 2, .weight = 3, .child = {&tl_swift_module, &name##_name}};
STANDARD_TYPES(DEFINE)

#define ENTRY(set, letter, sort, name) [set][(letter) - 'A'] = &name##_type,
static const tl_node *const types[2]['z' - 'A' + 1] = {STANDARD_TYPES(ENTRY)};

const tl_node *tl_standard_type(unsigned char letter, bool second_set) {
    return letter >= 'A' && letter <= 'z' ? types[second_set][letter - 'A'] : NULL;
}
