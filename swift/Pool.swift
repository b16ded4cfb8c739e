import CTalon

/// Keeps the memory of a class's dead objects and gives it to the next ones. It stays until `remove()`, also if the
/// handle is dropped.
public final class Pool: @unchecked Sendable {
    public struct Statistics: Equatable, Sendable {
        /// Objects that got a kept block.
        public let reused: Int
        /// Objects that got new memory, because the pool had none at hand.
        public let allocated: Int
        /// Blocks that the pool holds now.
        public let kept: Int
    }

    private let pool: OpaquePointer

    init(_ type: AnyClass, capacity: Int) throws(TalonError) {
        guard capacity > 0 else {
            throw TalonError(kind: .argument, message: "cannot pool \(type): the capacity must be positive")
        }
        var options: talon_pool_options = .init(size: MemoryLayout<talon_pool_options>.size, capacity: capacity)
        var created: OpaquePointer?
        try check { talon_pool_create(handle(of: type), &options, &created, $0) }
        pool = created!
    }

    /// All zeros after removal.
    public var statistics: Statistics {
        let now: talon_pool_statistics = talon_pool_get_statistics(pool)
        return Statistics(reused: Int(now.reused), allocated: Int(now.allocated), kept: now.kept)
    }

    /// Frees every block that the pool keeps. The pool stays in use.
    public func drain() {
        talon_pool_drain(pool)
    }

    /// Drains the pool and ends it. Any thread may call it, any number of times. Objects that are alive stay valid.
    public func remove() throws(TalonError) {
        try check { talon_pool_remove(pool, $0) }
    }
}

/// Pools the objects of exactly `type`, whichever code makes them. Init and deinit run as usual.
///
/// - Parameter capacity: The most blocks that the pool keeps, over all threads.
@discardableResult
public func pool(_ type: AnyClass, capacity: Int = Int(TALON_POOL_DEFAULT_CAPACITY)) throws(TalonError) -> Pool {
    try Pool(type, capacity: capacity)
}

/// Pools the objects of `type` while `body` runs.
public func withPool<Result>(
    of type: AnyClass, capacity: Int = Int(TALON_POOL_DEFAULT_CAPACITY), _ body: (Pool) throws -> Result
) throws -> Result {
    let pool: Pool = try Pool(type, capacity: capacity)
    defer { try? pool.remove() }
    let result: Result = try body(pool)
    try pool.remove()
    return result
}
