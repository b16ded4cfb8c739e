import CTalon

/// An installed replacement or observer. It stays until `remove()`, also if the handle is dropped.
public final class HookHandle: @unchecked Sendable {
    /// The routes to the hooked methods, as far as this process can know them.
    public let coverage: [Route]
    private let hook: UnsafeMutablePointer<OpaquePointer?> = .allocate(capacity: 1)

    init(_ installed: OpaquePointer) {
        hook.initialize(to: installed)
        coverage = Route.all(in: talon_hook_get_coverage(installed))
    }

    deinit {
        hook.deallocate()
    }

    /// False after removal, and once the one object that the hook is limited to has died.
    public var isActive: Bool { talon_shared_hook_is_active(hook) }

    /// Takes the hook out. Any thread may call it, any number of times.
    ///
    /// - Returns: Why the hook is still in, if the system refused the change.
    @discardableResult
    public func remove() -> TalonError? {
        do {
            try check { talon_shared_hook_remove(hook, $0) }
            return nil
        } catch {
            return error
        }
    }

    /// Runs `body` and then removes the hook, also when `body` throws.
    func lasting<Result>(for body: () throws -> Result) throws -> Result {
        defer { remove() }
        let result: Result = try body()
        if let error: TalonError = remove() { throw error }
        return result
    }

    func lasting<Result>(isolation: isolated (any Actor)?, for body: () async throws -> sending Result) async throws
        -> Result
    {
        defer { remove() }
        let result: Result = try await body()
        if let error: TalonError = remove() { throw error }
        return result
    }
}
