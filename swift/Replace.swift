import CTalon

public struct ReplaceOptions: OptionSet, Sendable {
    public let rawValue: UInt8

    public init(rawValue: UInt8) {
        self.rawValue = rawValue
    }

    /// Install even though some calls are known to be out of reach.
    public static let partial: ReplaceOptions = ReplaceOptions(rawValue: 1 << 0)
    /// Also replace the initializers that the hook class overrides.
    public static let initializers: ReplaceOptions = ReplaceOptions(rawValue: 1 << 1)
    /// Also run the hook class's `deinit` before the original one.
    public static let deinitializer: ReplaceOptions = ReplaceOptions(rawValue: 1 << 2)
}

private func install(
    on object: AnyObject?, options: ReplaceOptions,
    with call: (
        UnsafePointer<talon_replace_options>, UnsafeMutablePointer<OpaquePointer?>, UnsafeMutablePointer<talon_error>
    ) -> talon_status
) throws(TalonError) -> HookHandle {
    defer { withExtendedLifetime(object) {} }
    var settings: talon_replace_options = talon_replace_options()
    settings.size = MemoryLayout<talon_replace_options>.size
    settings.object = object.map(handle(of:))
    settings.partial = options.contains(.partial)
    settings.initializers = options.contains(.initializers)
    settings.deinitializer = options.contains(.deinitializer)
    var hook: OpaquePointer?
    try check { call(&settings, &hook, $0) }
    return HookHandle(hook!)
}

/// Installs the overrides of `hookClass` on its superclass and on every class that inherits them.
///
/// Inside an override, `super` reaches the previous hook, or else the original.
///
/// - Parameters:
///   - hookClass: A subclass with no stored property, no generic parameter and no new method that is not final.
///   - object: The one object to fire for. The hook ends when the object does, and does not keep it alive.
///   - options: What else to replace or accept.
/// - Returns: The handle that removes the hook.
/// - Throws: Why the hook cannot go in, such as calls that it would miss.
@discardableResult
public func replace(
    _ hookClass: AnyClass, on object: AnyObject? = nil, options: ReplaceOptions = []
) throws(TalonError) -> HookHandle {
    try install(on: object, options: options) { talon_replace(handle(of: hookClass as Any.Type), $0, $1, $2) }
}

/// Replaces any function, method or property by another with the same signature, both given by name.
///
/// Inside the replacement, a call of the target reaches the previous hook, or else the original.
@discardableResult
public func replace(
    _ target: String, with replacement: String, on object: AnyObject? = nil, options: ReplaceOptions = []
) throws(TalonError) -> HookHandle {
    try install(on: object, options: options) { talon_replace_function(target, replacement, $0, $1, $2) }
}

/// Runs `body` with a hook class installed, and removes it again, also when `body` throws.
public func withReplacement<Result>(
    _ hookClass: AnyClass, on object: AnyObject? = nil, options: ReplaceOptions = [], _ body: () throws -> Result
) throws -> Result {
    try replace(hookClass, on: object, options: options).lasting(for: body)
}

/// Runs `body` with a hook class installed, and removes it again, also when `body` throws.
public func withReplacement<Result>(
    _ hookClass: AnyClass, on object: AnyObject? = nil, options: ReplaceOptions = [],
    isolation: isolated (any Actor)? = #isolation, _ body: () async throws -> sending Result
) async throws -> Result {
    try await replace(hookClass, on: object, options: options).lasting(isolation: isolation, for: body)
}

/// Runs `body` with a function replaced, and puts it back, also when `body` throws.
public func withReplacement<Result>(
    _ target: String, with replacement: String, on object: AnyObject? = nil, options: ReplaceOptions = [],
    _ body: () throws -> Result
) throws -> Result {
    try replace(target, with: replacement, on: object, options: options).lasting(for: body)
}

/// Runs `body` with a function replaced, and puts it back, also when `body` throws.
public func withReplacement<Result>(
    _ target: String, with replacement: String, on object: AnyObject? = nil, options: ReplaceOptions = [],
    isolation: isolated (any Actor)? = #isolation, _ body: () async throws -> sending Result
) async throws -> Result {
    try await replace(target, with: replacement, on: object, options: options).lasting(isolation: isolation, for: body)
}
