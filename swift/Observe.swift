import CTalon

/// Watches the calls of a function, of a property, or of all that a pattern such as `Shop.Till.*` fits.
///
/// The closures run on the thread of the call, and what they call is not observed.
///
/// - Parameters:
///   - name: A name such as `Shop.Till.price(_:)`, or a pattern.
///   - object: The one object to fire for. The observer ends when the object does, and does not keep it alive.
///   - partial: Whether to install even though some calls are known to be out of reach.
///   - before: Runs when a call begins.
///   - after: Runs when it returns or throws: for an async function, at its final return.
/// - Returns: The handle that removes the observer.
/// - Throws: Why the observer cannot go in, such as a name that fits nothing.
@discardableResult
public func observe(
    _ name: String, on object: AnyObject? = nil, partial: Bool = false, before: Observer? = nil, after: Observer? = nil
) throws(TalonError) -> HookHandle {
    defer { withExtendedLifetime(object) {} }
    let closures: Unmanaged<Closures> = .passRetained(Closures(before: before, after: after))
    var options: talon_observe_options = talon_observe_options()
    options.size = MemoryLayout<talon_observe_options>.size
    options.object = object.map(handle(of:))
    options.partial = partial
    options.context = closures.toOpaque()
    options.release = { Unmanaged<Closures>.fromOpaque($0!).release() }
    if before != nil {
        options.before = { (call: OpaquePointer, context: UnsafeMutableRawPointer?) in
            Unmanaged<Closures>.fromOpaque(context!)._withUnsafeGuaranteedRef { $0.before?(Invocation(call)) }
        }
    }
    if after != nil {
        options.after = { (call: OpaquePointer, context: UnsafeMutableRawPointer?) in
            Unmanaged<Closures>.fromOpaque(context!)._withUnsafeGuaranteedRef { $0.after?(Invocation(call)) }
        }
    }
    var hook: OpaquePointer?
    do {
        try check { talon_observe(name, &options, &hook, $0) }
    } catch {
        closures.release()
        throw error
    }
    return HookHandle(hook!)
}

/// Runs a closure before each call. Without this form, Swift 5 would take a lone trailing closure for `after`.
@discardableResult
public func observe(
    _ name: String, on object: AnyObject? = nil, partial: Bool = false, before: @escaping Observer
) throws(TalonError) -> HookHandle {
    try observe(name, on: object, partial: partial, before: before, after: nil)
}

/// Runs `body` with an observer installed, and removes it again, also when `body` throws.
public func withObserver<Result>(
    of name: String, on object: AnyObject? = nil, partial: Bool = false, before: Observer? = nil,
    after: Observer? = nil, during body: () throws -> Result
) throws -> Result {
    try observe(name, on: object, partial: partial, before: before, after: after).lasting(for: body)
}

/// Runs `body` with an observer installed, and removes it again, also when `body` throws.
public func withObserver<Result>(
    of name: String, on object: AnyObject? = nil, partial: Bool = false, before: Observer? = nil,
    after: Observer? = nil, isolation: isolated (any Actor)? = #isolation,
    during body: () async throws -> sending Result
) async throws -> Result {
    try await observe(name, on: object, partial: partial, before: before, after: after)
        .lasting(isolation: isolation, for: body)
}

/// What runs before or after a call.
public typealias Observer = @Sendable (borrowing Invocation) -> Void

private final class Closures {
    let before: Observer?
    let after: Observer?

    init(before: Observer?, after: Observer?) {
        self.before = before
        self.after = after
    }
}
